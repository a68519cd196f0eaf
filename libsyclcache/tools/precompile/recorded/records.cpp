#include "precompile/recorded/records.hpp"

#include "admin/dpcpp/folder.hpp"
#include "admin/dpcpp/inspection.hpp"
#include "admin/dpcpp/item_files.hpp"
#include "admin/kernel_names.hpp"
#include "admin/layouts.hpp"
#include "admin/listing.hpp"
#include "admin/part_names.hpp"
#include "image/spirv.hpp"
#include "intel/options.hpp"
#include "key/request.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "store/layout.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>
#include <span>
#include <system_error>

namespace syclcache {
namespace {

/// ImagePool lets equal images share their bytes. A cache records one image again for each device,
/// driver and set of constants.
class ImagePool {
public:
  void share(BuildRequest& request) {
    if (request.image) {
      share(*request.image);
    }
    for (Header& header : request.headers) {
      share(header.text);
    }
    for (BuildRequest& input : request.inputs) {
      share(input);
    }
  }

private:
  void share(Image& image) {
    image = images_.try_emplace({image.digest(), image.format()}, image).first->second;
  }

  std::map<std::pair<Digest, ImageFormat>, Image> images_;
};

std::string record_name(const admin::DescribedEntry& entry) {
  constexpr std::size_t kernel_width = 40;
  std::string name = "entry " + entry.file.key.short_hex();
  if (!entry.summary || entry.summary->details.kernels.empty()) {
    return name;
  }
  const std::string kernel = admin::demangle_kernel(entry.summary->details.kernels.front());
  return concat(name, " (", admin::abbreviate_kernel(kernel, kernel_width), ')');
}

const Target* target_in(const Fields& key) {
  const std::string_view name = value_of(key, key_field::target);
  return !name.empty() ? target_named(name)
                       : target_of_device(value_of(key, key_field::device_architecture),
                                          value_of(key, key_field::device_id));
}

Fields settings_in(const Fields& key) {
  Fields settings;
  for (const Field& field : key) {
    if (field.name.starts_with(key_field::setting_prefix)) {
      settings.push_back({field.name.substr(key_field::setting_prefix.size()), field.value});
    }
  }
  return settings;
}

/// Returns the entry's record, or none if the entry has vanished or no program has asked for it.
/// Throws, with a message for the user, if it has no usable record.
std::vector<RecordedBuild> read_record(const std::string& root,
                                       const admin::DescribedEntry& entry) {
  if (!entry.summary) {
    throw FormatError(entry.problem);
  }
  const auto origin = admin::origin_of_part(entry.summary->key_fields);
  const auto file = os::File::open(entry_path(root, entry.file.key), os::Links::Refuse);
  if (!file || (origin && origin->kernels == no_part) || is_dated_as_guess(entry.file.last_used)) {
    return {};
  }
  const std::string recorded = read_recorded_inputs(*file, file->status().size, entry.file.key);
  if (recorded.empty()) {
    throw std::runtime_error("it was stored without its inputs");
  }
  std::optional<RecordedBuild> record = parse_record(entry.summary->key_fields, recorded);
  if (!record) {
    return {};
  }
  const EntryDetails& details = entry.summary->details;
  record->program = details.program;
  record->time = details.is_time_net ? std::optional(details.build_time) : std::nullopt;
  return {std::move(*record)};
}

/// Gathers records, and the reasons why some entries have none.
class RecordList {
public:
  void omit(std::string name, std::string reason, std::vector<std::string> kernels = {}) {
    records_.omissions.push_back({std::move(name), nullptr, OmissionKind::Unpredictable,
                                  std::move(reason), std::move(kernels)});
  }

  /// Adds the records that `read` returns. If that throws, the entry is omitted with its message.
  template <class Read>
  void add(const admin::DescribedEntry& entry, Read read) {
    const auto kernels =
        entry.summary ? entry.summary->details.kernels : std::vector<std::string>();
    try {
      for (RecordedBuild& record : read()) {
        record.name = record_name(entry);
        record.kernels = kernels;
        pool_.share(record.request);
        records_.builds.push_back(std::move(record));
      }
    } catch (const FormatError& error) {
      omit(record_name(entry), concat("it cannot be read: ", error.what()), kernels);
    } catch (const std::runtime_error& error) {
      omit(record_name(entry), error.what(), kernels);
    }
  }

  RecordedBuilds take() { return std::move(records_); }

private:
  RecordedBuilds records_;
  ImagePool pool_;
};

void add_own_records(const std::string& root, RecordList& list) {
  const admin::Selection selection = admin::select_entries(root, {.order = admin::SortOrder::Key});
  for (const std::string& error : selection.errors) {
    list.omit(root, error);
  }
  admin::describe_entries(root, selection.entries, [&](auto batch) {
    for (const admin::DescribedEntry& entry : batch) {
      list.add(entry, [&] { return read_record(root, entry); });
    }
    return true;
  });
}

/// Only the .src file is needed, so an item whose binary is damaged is as good as any.
std::vector<RecordedBuild> read_dpcpp_item(const admin::dpcpp::ItemFolder& folder,
                                           std::uint32_t number,
                                           const os::Environment& environment) {
  if (folder.kind() != admin::dpcpp::FolderKind::Programs) {
    throw std::runtime_error("DPC++ compiled it from source at run time, and kept no source");
  }
  const admin::dpcpp::ItemKey key = read_item_key(folder, number);
  return records_for_dpcpp_key(key.source, key.images, environment);
}

void add_dpcpp_records(const os::Directory& root, const os::Environment& environment,
                       RecordList& list) {
  std::map<Digest, std::pair<std::vector<std::string>, std::uint32_t>> items;
  std::mutex mutex;
  const auto note_items = [&](const admin::dpcpp::ItemFolder& folder) {
    const std::scoped_lock lock(mutex);
    for (const auto& [number, slot] : folder.slots()) {
      items.try_emplace(folder.key_of(number), folder.steps(), number);
    }
    return false;
  };
  const auto walk = walk_folders(root, admin::dpcpp::EmptyFolders::Keep, note_items);
  for (const std::string& error : walk.errors) {
    list.omit(root.path(), error);
  }
  for (const auto& item : items) {
    const std::uint32_t number = item.second.second;
    const auto folder = admin::dpcpp::open_folder(root, item.second.first, number);
    if (folder && folder->slots().at(number).has_item()) {
      list.add(describe_item(*folder, number),
               [&] { return read_dpcpp_item(*folder, number, environment); });
    }
  }
}

/// A BlockScalar is one scalar in DPC++'s block of constants. Its alignment is its size.
struct BlockScalar {
  std::size_t size = 0;
  /// These are the strictest alignments of the structures that start with it, and that end with it.
  std::size_t align_before = 1;
  std::size_t align_after = 1;
  /// This is true for the first, or the only, scalar of one of the program's constants.
  bool starts_constant = true;
};

/// Keeps the work small for a module that no compiler made.
constexpr std::size_t max_block_scalars = 1 << 14;

/// Returns the scalars by id, or none unless the ids count from 0 without a gap.
std::vector<BlockScalar> block_scalars_of(std::string_view spirv) {
  std::vector<BlockScalar> scalars;
  for (const auto& [id, constant] : spirv_constants(spirv)) {
    if (id != scalars.size() || id >= max_block_scalars) {
      return {};
    }
    scalars.push_back({.size = constant.size, .align_before = constant.size});
  }
  const auto composites = spirv_composite_constants(spirv);
  for (const auto& [first, last] : composites) {
    if (last >= scalars.size() || composites.size() > max_block_scalars) {
      return {};
    }
    const auto members = std::span(scalars).subspan(first, last - first + 1);
    const std::size_t alignment = std::ranges::max(members, {}, &BlockScalar::size).size;
    members.front().align_before = std::max(members.front().align_before, alignment);
    members.back().align_after = std::max(members.back().align_after, alignment);
    for (BlockScalar& member : members.subspan(1)) {
      member.starts_constant = false;
    }
  }
  return scalars;
}

/// Some compilers put one constant right after another, and others align each. Where both give the
/// block's size, they agree. The last offset is the end.
std::vector<std::size_t> block_offsets(std::span<const BlockScalar> scalars,
                                       bool aligns_constants) {
  std::vector<std::size_t> offsets;
  std::size_t base = 0;
  std::size_t end = 0;
  const auto align = [&](std::size_t alignment) {
    end += (alignment - (end - base) % alignment) % alignment;
  };
  for (const BlockScalar& scalar : scalars) {
    if (scalar.starts_constant && !aligns_constants) {
      base = end;
    }
    align(scalar.align_before);
    offsets.push_back(end);
    end += scalar.size;
    align(scalar.align_after);
  }
  offsets.push_back(end);
  return offsets;
}

/// Returns where in a word a second option starts, or npos.
std::size_t second_option_in(std::string_view word) {
  constexpr std::string_view last_on_level_zero = option_spelling(BuildOption::OptimisationLevel2);
  if (word.starts_with(concat(last_on_level_zero, '-'))) {
    return last_on_level_zero.size();
  }
  // Macros, paths and quoted text may hold anything.
  if (!word.starts_with('-') || word.starts_with(option_spelling(BuildOption::Define)) ||
      word.starts_with(option_spelling(BuildOption::IncludeFolder)) ||
      word.find_first_of("'\"") != std::string_view::npos) {
    return std::string_view::npos;
  }
  return std::min(word.find("-cl-", 2), word.find("-ze-", 2));
}

/// Moves the image with the kernel to the front, as DPC++ passes it. The key has the images in the
/// order of their first symbols' names.
void put_main_image_first(std::vector<Image>& modules, std::vector<std::string>& guesses) {
  const auto has_kernels = [](const Image& module) {
    return !spirv_kernel_names(module.bytes()).empty();
  };
  const auto libraries = std::ranges::stable_partition(modules, has_kernels);
  if (libraries.begin() - modules.begin() > 1) {
    std::stable_partition(modules.begin(), libraries.begin(), [](const Image& module) {
      return std::ranges::any_of(spirv_linkage(module.bytes()).imports, [](const auto& name) {
        return name.find("__spirv_") == std::string::npos;
      });
    });
    guesses.emplace_back("of the linked images with kernels, the first with imports is launched");
  }
}

/// Returns the position of the module that has specialization constants, and their values.
std::pair<std::size_t, Constants> constants_for(std::span<const Image> modules,
                                                std::string_view block,
                                                std::vector<std::string>& guesses) {
  const auto has_any = [](const Image& module) { return !spirv_constants(module.bytes()).empty(); };
  const auto owner = std::ranges::find_if(modules, has_any);
  if (block.empty() || owner == modules.end()) {
    return {};
  }
  auto found = std::ranges::count_if(modules, has_any) == 1
                   ? constants_in_block(owner->bytes(), block)
                   : std::nullopt;
  if (!found) {
    throw std::runtime_error("DPC++'s cache does not say which of its specialization constants has "
                             "which value. Run the program once under syclcache");
  }
  if (found->assumes_padding) {
    guesses.emplace_back("its specialization constants are aligned as their members need");
  }
  return {owner - modules.begin(), std::move(found->values)};
}

/// A known Intel GPU is told by its target, and any other device by its name.
bool is_device_of(const Destination& destination, const Target* target, std::string_view name) {
  return target != nullptr ? target == destination.target : name == destination.device.name;
}

} // namespace

bool RecordedBuild::is_for_device_of(const Destination& destination) const {
  return is_device_of(destination, target, device);
}

std::optional<RecordedBuild> parse_record(const Fields& key, std::string_view recorded) {
  BuildRequest request = parse_recorded_request(recorded);
  if (request.operation == Operation::Compile && has_image_of(ImageFormat::Spirv, request)) {
    return std::nullopt;
  }
  return RecordedBuild{.request = std::move(request),
                       .api = api_named(value_of(key, key_field::api)).value_or(Api::LevelZero),
                       .target = target_in(key),
                       .settings = settings_in(key),
                       .device = std::string(value_of(key, key_field::device_name))};
}

bool was_seen_on(const Fields& key, const Destination& destination) {
  return value_of(key, key_field::api) == name_of(destination.api) &&
         is_device_of(destination, target_in(key), value_of(key, key_field::device_name));
}

RecordedBuilds read_records(const std::string& root, const os::Environment& environment) {
  RecordList list;
  add_own_records(root, list);
  if (admin::holds_cache(root, admin::Layout::Dpcpp)) {
    if (const auto directory = os::Directory::open(root)) {
      add_dpcpp_records(*directory, environment, list);
    }
  }
  return list.take();
}

std::optional<BlockConstants> constants_in_block(std::string_view spirv, std::string_view block) {
  const std::vector<BlockScalar> scalars = block_scalars_of(spirv);
  std::vector<std::size_t> offsets = {0};
  for (const BlockScalar& scalar : scalars) {
    offsets.push_back(offsets.back() + scalar.size);
  }
  // If the scalars fill the block, there is only one way to lay them out.
  const bool has_padding = offsets.back() != block.size();
  for (const bool aligns_constants : {false, true}) {
    if (offsets.back() != block.size()) {
      offsets = block_offsets(scalars, aligns_constants);
    }
  }
  if (offsets.back() != block.size()) {
    return std::nullopt;
  }
  Constants values;
  for (std::uint32_t id = 0; id < scalars.size(); ++id) {
    values.emplace(id, block.substr(offsets[id], scalars[id].size));
  }
  return BlockConstants{canonical_constants(spirv, std::move(values)), has_padding};
}

DpcppOptions separate_dpcpp_options(std::string_view joined) {
  std::size_t start = 0;
  for (const std::string& word : option_tokens(joined)) {
    start = joined.find(word, start);
    if (const std::size_t boundary = second_option_in(word); boundary != std::string_view::npos) {
      return {std::string(joined.substr(0, start + boundary)),
              std::string(joined.substr(start + boundary))};
    }
    start += word.size();
  }
  return {.compile = std::string(joined)};
}

std::vector<RecordedBuild> records_for_dpcpp_key(const admin::dpcpp::SourceFile& source,
                                                 std::string_view images,
                                                 const os::Environment& environment) {
  if (!is_spirv(images)) {
    throw std::runtime_error(
        "it was made from a native binary, which is for one device and driver");
  }
  std::vector<Image> modules;
  for (const std::string_view module : split_spirv_modules(images)) {
    check_spirv_lengths(module);
    modules.push_back(Image::owning(ImageFormat::Spirv, std::string(module)));
  }
  const admin::dpcpp::DeviceString device(source.device);
  RecordedBuild record{.api = device.api().value_or(Api::OpenCl),
                       .target = device.target(),
                       .is_known_as_dpcpp = true};
  const DpcppOptions options = separate_dpcpp_options(source.options);
  if (!options.link.empty()) {
    record.guesses.push_back(concat("its link options are '", options.link, '\''));
  }
  put_main_image_first(modules, record.guesses);
  const auto [owner, constants] = constants_for(modules, source.constants, record.guesses);
  if (modules.size() == 1) {
    record.request = dpcpp_build_request(modules.front(), options, record.api, environment);
    record.request.constants = constants;
    return {record};
  }

  const bool tries_all = modules.size() - 1 <= max_permuted_images;
  if (!tries_all) {
    record.guesses.emplace_back("DPC++ links its images in the order in which it stored them");
  }
  std::vector<DpcppModule> inputs;
  inputs.reserve(modules.size());
  for (const Image& module : modules) {
    inputs.push_back({module, options.compile});
  }
  BuildRequest link = dpcpp_link_request(inputs, options.link, record.api, environment);
  link.inputs[owner].constants = constants;
  record.request = link;
  std::vector<std::size_t> order(modules.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<RecordedBuild> records;
  do {
    std::ranges::transform(order, record.request.inputs.begin(),
                           [&link](std::size_t index) { return link.inputs[index]; });
    records.push_back(record);
  } while (tries_all && std::next_permutation(order.begin() + 1, order.end()));
  return records;
}

} // namespace syclcache
