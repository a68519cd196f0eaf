#include "library/work.hpp"

#include "image/spirv.hpp"
#include "key/headers.hpp"
#include "library/image_choice.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <set>

namespace syclcache {
namespace {

std::string joined(std::string_view first, std::string_view second) {
  return concat(first, first.empty() || second.empty() ? "" : " ", second);
}

/// Drivers take C strings, so they would silently build without the rest.
void refuse_nul(std::string_view options) {
  if (options.find('\0') != std::string_view::npos) {
    throw error(errc::invalid_argument, "the options hold a NUL. Leave it out of their length.");
  }
}

Work with_headers(BuildRequest request) {
  refuse_nul(request.options);
  Work work{std::move(request)};
  try {
    if (work.request.image->format() == ImageFormat::Source) {
      track_headers(work.request);
    }
  } catch (const Untrackable& reason) {
    work.why_uncacheable = reason.what();
  }
  return work;
}

Work work_on(const Unit& unit, Operation operation) {
  const DeviceImage& image = *unit.image;
  std::string options = joined(image.compile_options, unit.options);
  if (operation == Operation::Build) {
    options = joined(options, image.link_options);
  }
  return with_headers({.operation = operation,
                       .image = image.code,
                       .options = std::move(options),
                       .constants = canonical_constants(image.code.bytes(), unit.constants)});
}

/// As with a dynamic linker, the first that was registered wins among equals.
void add_exporters(std::vector<Unit>& units, const ImageRegistry& registry,
                   const DeviceCapabilities& device) {
  std::set<std::string_view> defined;
  for (const Unit& unit : units) {
    defined.insert(unit.image->exports.begin(), unit.image->exports.end());
  }
  for (std::size_t index = 0; index < units.size(); ++index) {
    const Unit importer = units[index];
    for (const std::string& symbol : importer.image->imports) {
      if (defined.contains(symbol)) {
        continue;
      }
      const Ranking ranking =
          rank_images(registry.exporting(symbol), device, NativeImages::Excluded);
      if (ranking.groups.empty()) {
        throw error(errc::build_failed,
                    concat("image ", importer.image->label, " imports ", printable(symbol),
                           ", which no registered image exports for ", device.name,
                           ". Register the image that defines it.", ranking.objections));
      }
      const ImagePointer& exporter = ranking.groups.front().front();
      defined.insert(exporter->exports.begin(), exporter->exports.end());
      units.push_back({exporter, importer.options});
    }
  }
}

} // namespace

Work work_for_source(std::string_view source, std::string_view options) {
  return with_headers(
      {.image = Image::borrowing(ImageFormat::Source, source), .options = std::string(options)});
}

Work work_to_compile(const Unit& unit) {
  return work_on(unit, Operation::Compile);
}

Work work_to_build(const Unit& unit, const ImageRegistry& registry,
                   const DeviceCapabilities& device) {
  return unit.image->imports.empty() ? work_on(unit, Operation::Build)
                                     : work_to_link({unit}, {}, registry, device);
}

Work work_to_link(std::vector<Unit> units, std::string_view options, const ImageRegistry& registry,
                  const DeviceCapabilities& device) {
  refuse_nul(options);
  add_exporters(units, registry, device);
  Work link{{.operation = Operation::Link}};
  std::set<std::string_view> seen_options;
  for (const Unit& unit : units) {
    Work object = work_to_compile(unit);
    link.request.inputs.push_back(std::move(object.request));
    if (link.why_uncacheable.empty()) {
      link.why_uncacheable = std::move(object.why_uncacheable);
    }
    if (seen_options.insert(unit.image->link_options).second) {
      link.request.options = joined(link.request.options, unit.image->link_options);
    }
  }
  link.request.options = joined(link.request.options, options);
  return link;
}

bool is_current(const BuildRequest& request) {
  const bool source = request.image && request.image->format() == ImageFormat::Source;
  return (!source || headers_are_unchanged(request)) &&
         std::all_of(request.inputs.begin(), request.inputs.end(), is_current);
}

bool takes_constant(const DeviceImage& image, std::uint32_t id, std::size_t size) {
  if (image.code.format() != ImageFormat::Spirv) {
    return false;
  }
  const auto declared = spirv_constants(image.code.bytes());
  const auto found = declared.find(id);
  if (found != declared.end() && found->second.size != size) {
    throw error(errc::invalid_argument,
                concat("specialization constant ", id, " of image ", image.label, " has ",
                       found->second.size, " bytes, not ", size));
  }
  return found != declared.end();
}

} // namespace syclcache
