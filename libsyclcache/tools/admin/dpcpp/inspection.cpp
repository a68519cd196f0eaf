#include "admin/dpcpp/inspection.hpp"

#include "admin/dpcpp/item_files.hpp"
#include "admin/dpcpp/payload.hpp"
#include "admin/findings.hpp"
#include "image/spirv.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache::admin::dpcpp {
namespace {

/// ItemError reports damage that has a more exact kind than `damaged`.
class ItemError : public FormatError {
public:
  ItemError(std::string_view kind, const std::string& text) : FormatError(text), kind_(kind) {}
  std::string_view kind() const { return kind_; }

private:
  std::string_view kind_;
};

template <class Work>
std::optional<Problem> problem_in(const ItemFolder& folder, std::uint32_t number, Work work) {
  const auto problem = [&](std::string_view kind, const std::exception& error) {
    return Problem{folder.key_of(number), path_of_item(folder, number), kind, error.what()};
  };
  try {
    work();
    return std::nullopt;
  } catch (const ItemError& error) {
    return problem(error.kind(), error);
  } catch (const FormatError& error) {
    return problem(problem_kind::damaged, error);
  } catch (const std::runtime_error& error) {
    return problem(problem_kind::unreadable, error);
  }
}

os::File open_half(const ItemFolder& folder, std::uint32_t number, FileRole role) {
  const std::string name = folder.name_of(number, role);
  if (!folder.slots().at(number).has(role)) {
    throw ItemError(tree_problem::missing_half, concat("its other half, ", name, ", is missing"));
  }
  return open_regular(folder.directory(), name);
}

template <class Check>
void check_code(std::string_view what, Check check) {
  try {
    check();
  } catch (const FormatError& error) {
    throw FormatError(concat("the ", what, " is not well formed: ", error.what()));
  }
}

/// The folders' names serve as the checksum that the .src file lacks.
void check_place(const ItemFolder& folder, const SourceFile& source, std::string_view images) {
  const std::pair<std::string_view, std::string_view> parts[] = {{"device", source.device},
                                                                 {"images", images},
                                                                 {"constants", source.constants},
                                                                 {"options", source.options}};
  auto step = folder.steps().begin();
  for (const auto& [meaning, bytes] : parts) {
    if (const std::string hash = folder_name_for(bytes); hash != *step) {
      throw ItemError(tree_problem::wrong_folder,
                      concat("the hash of its ", meaning, " is ", hash, ", but it lies under ",
                             *step, ": it was moved, or the .src file was altered"));
    }
    ++step;
  }
}

Digest digest_of_key(const SourceFile& source, std::string_view images) {
  std::string encoded;
  append_field(encoded, source.device, source.options);
  append_field(encoded, source.constants, Digest::of(images).hex());
  return Digest::of(encoded);
}

/// Reads the kernels' names and the target, and ignores damage. A listing can do without them, and
/// inspect_item() judges the code.
Labels labels_or_none(const os::File& file, FileRange code) {
  try {
    return read_labels(file, code);
  } catch (const FormatError&) {
    return {};
  }
}

Fields fields_of(const SourceFile& source, const os::File& file, ZebinTarget built_for) {
  constexpr std::uint64_t spirv_header_size = 20;
  const DeviceString device(source.device);
  const auto api = device.api();
  const Target* target = device.target();
  const std::string start =
      read_extent(file, {source.images.offset, std::min(source.images.size, spirv_header_size)});
  const ImageFormat format = is_spirv(start) ? ImageFormat::Spirv : ImageFormat::Native;
  Fields fields;
  const auto add = [&fields](std::string_view name, std::string_view value) {
    if (!value.empty()) {
      fields.push_back({std::string(name), std::string(value)});
    }
  };
  add(key_field::api, api ? name_of(*api) : "");
  add(key_field::image, concat(name_of(format), ' ', source.images.size, " bytes"));
  add(key_field::options, trim(source.options));
  add("constants", source.constants.empty() ? "" : "bytes " + to_hex(source.constants));
  add("device.platform", device.platform);
  add(key_field::device_name, device.name);
  add("device.version", device.version);
  // On OpenCL, a GPU with a trade name is known only by its binary.
  add_target_fields(fields, target != nullptr ? ZebinTarget{target->ip_version} : built_for);
  add(key_field::driver, device.driver);
  return fields;
}

EntrySummary summarize(const ItemFolder& folder, std::uint32_t number) {
  const os::File binary = open_half(folder, number, FileRole::Binary);
  const FileRange code = read_binary_extents(binary).front();
  EntrySummary summary{.details = {.created = binary.status().modified}, .binary_size = code.size};
  std::vector<std::string>& kernels = summary.details.kernels;
  Labels labels = labels_or_none(binary, code);
  kernels = std::move(labels.kernels);
  if (folder.kind() != FolderKind::Programs) {
    summary.key_fields = {{std::string(key_field::image), "source compiled at run time"}};
    add_target_fields(summary.key_fields, labels.built_for);
    return summary;
  }
  const os::File file = open_half(folder, number, FileRole::Source);
  const SourceFile source = read_source(file);
  summary.key_fields = fields_of(source, file, labels.built_for);
  summary.inputs_size = source.images.size;
  if (kernels.empty()) {
    kernels = labels_or_none(file, source.images).kernels;
  }
  return summary;
}

} // namespace

ItemKey read_item_key(const ItemFolder& folder, std::uint32_t number) {
  const os::File file = open_half(folder, number, FileRole::Source);
  ItemKey key{.source = read_source(file)};
  key.images = read_extent(file, key.source.images);
  check_code("image in the .src file", [&key] { check_images(key.images); });
  check_place(folder, key.source, key.images);
  return key;
}

ItemCheck inspect_item(const ItemFolder& folder, std::uint32_t number) {
  ItemCheck inspection;
  inspection.problem = problem_in(folder, number, [&] {
    bool is_from_intel_driver = false;
    if (folder.kind() == FolderKind::Programs) {
      const auto [source, images] = read_item_key(folder, number);
      inspection.key = digest_of_key(source, images);
      is_from_intel_driver = DeviceString(source.device).has_intel_driver();
    } else {
      // Here DPC++ takes any binary in the folder for the right one.
      inspection.key = Digest();
    }
    const os::File file = open_half(folder, number, FileRole::Binary);
    const std::vector<FileRange> binaries = read_binary_extents(file);
    // The others were for other devices, and no runtime ever loaded them.
    const std::string binary = read_extent(file, binaries.front());
    check_code("binary", [&] { check_binary(binary, is_from_intel_driver); });
  });
  return inspection;
}

DescribedEntry describe_item(const ItemFolder& folder, std::uint32_t number) {
  DescribedEntry entry{.file = folder.entry_of(number),
                       .path = path_of_item(folder, number),
                       .layout = Layout::Dpcpp};
  if (auto problem =
          problem_in(folder, number, [&] { entry.summary = summarize(folder, number); })) {
    entry.unreadable = problem->is_unreadable();
    entry.problem = std::move(problem->text);
  }
  return entry;
}

std::string path_of_item(const ItemFolder& folder, std::uint32_t number) {
  const bool has_binary = folder.slots().at(number).has(FileRole::Binary);
  return folder.path_of(number, has_binary ? FileRole::Binary : FileRole::Source);
}

} // namespace syclcache::admin::dpcpp
