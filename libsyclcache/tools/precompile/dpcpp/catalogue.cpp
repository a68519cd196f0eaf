#include "precompile/dpcpp/catalogue.hpp"

#include "image/spirv.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"

#include <unordered_set>

namespace syclcache {
namespace {

std::span<const property> properties_in(const FoundImage& image, std::string_view set_name) {
  for (const property_set& set : image.properties) {
    if (set.name == set_name) {
      return set.properties;
    }
  }
  return {};
}

std::vector<std::string> virtual_sets_of(const FoundImage& image) {
  std::vector<std::string> names;
  for (const property& entry : properties_in(image, "SYCL/virtual functions")) {
    if (const auto* list = std::get_if<std::string>(&entry.value)) {
      for (std::string& name : split(list->substr(0, list->find('\0')), ",")) {
        names.push_back(std::move(name));
      }
    }
  }
  return names;
}

/// Only a GPU binary that lacks a compile_target has to be read to learn what it is for.
void fill_outline(DeviceImage& outline, const FoundImage& image) {
  outline.requirements = read_requirements(image.properties);
  outline.target_spec = image.target_spec;
  if ((image.kind == PayloadKind::GpuBinary || image.kind == PayloadKind::GpuArchive) &&
      outline.requirements.compile_target.empty()) {
    const std::string bytes = image.read();
    const ImagePointer binary = make_device_image({.bytes = bytes});
    outline.target_spec = gpu_target_spec;
    outline.built_for = binary->built_for;
    outline.has_unknown_target = binary->has_unknown_target;
  }
}

CatalogueEntry catalogue_entry_of(const FoundImage& image) {
  const ImageFormat format =
      image.kind == PayloadKind::Spirv ? ImageFormat::Spirv : ImageFormat::Native;
  CatalogueEntry entry{.found = &image,
                       .outline = {.code = Image::borrowing(format, "")},
                       .virtual_sets = virtual_sets_of(image),
                       .has_constants =
                           !properties_in(image, "SYCL/specialization constants").empty()};
  try {
    fill_outline(entry.outline, image);
  } catch (const std::runtime_error& error) {
    entry.defect = error.what();
  }
  return entry;
}

template <class Index>
Catalogue::Positions positions_in(const Index& index, std::string_view name) {
  const auto found = index.find(name);
  return found != index.end() ? found->second : Catalogue::Positions();
}

} // namespace

Catalogue::Catalogue(std::span<const FoundImage> images) : payloads_(images.size()) {
  entries_.reserve(images.size());
  for (const FoundImage& image : images) {
    entries_.push_back(catalogue_entry_of(image));
    index_symbols(entries_.size() - 1);
  }
}

void Catalogue::index_symbols(std::size_t position) {
  CatalogueEntry& entry = entries_[position];
  std::unordered_set<std::string_view> exports;
  for (const property& symbol : properties_in(*entry.found, "SYCL/exported symbols")) {
    exports.insert(symbol.name);
    exporters_[symbol.name].push_back(position);
  }
  for (const property& symbol : properties_in(*entry.found, "SYCL/imported symbols")) {
    entry.imports.emplace_back(symbol.name);
  }
  for (const std::string& name : entry.found->entries) {
    if (!exports.contains(name)) {
      entry.kernels.emplace_back(name);
    }
  }
  for (const std::string& name : entry.virtual_sets) {
    virtual_sets_[name].push_back(position);
  }
}

Catalogue::Positions Catalogue::exporters_of(std::string_view symbol) const {
  return positions_in(exporters_, symbol);
}

Catalogue::Positions Catalogue::members_of(std::string_view virtual_set) const {
  return positions_in(virtual_sets_, virtual_set);
}

const Image& Catalogue::code(std::size_t position) {
  Payload& payload = payloads_[position];
  const FoundImage& image = *entries_[position].found;
  if (!payload.code && payload.failure.empty()) {
    try {
      std::string bytes = image.read();
      check_spirv_lengths(bytes);
      payload.code = Image::owning(ImageFormat::Spirv, std::move(bytes));
    } catch (const std::runtime_error& error) {
      payload.failure = concat(image.name, " cannot be read: ", error.what());
    }
  }
  if (!payload.code) {
    throw FormatError(payload.failure);
  }
  return *payload.code;
}

} // namespace syclcache
