#include "precompile/recorded/records.hpp"

#include "admin/dpcpp/folder_walk.hpp"
#include "admin/dpcpp/inspection.hpp"
#include "admin/kernel_names.hpp"
#include "admin/kinds/places.hpp"
#include "admin/own/listing.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "precompile/recorded/dpcpp_key.hpp"
#include "store/layout.hpp"

#include <map>
#include <mutex>
#include <system_error>

namespace syclcache {
namespace {

/// One image is recorded once for each device, driver and set of constants.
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

const Target* target_of_entry(const admin::DescribedEntry& entry) {
  const std::string_view name = entry.field(key_field::target);
  return !name.empty() ? target_named(name)
                       : target_of_device(entry.field(key_field::device_architecture),
                                          entry.field(key_field::device_id));
}

Fields settings_of_entry(const EntrySummary& summary) {
  Fields settings;
  for (const Field& field : summary.key_fields) {
    if (field.name.starts_with(key_field::setting_prefix)) {
      settings.push_back({field.name.substr(key_field::setting_prefix.size()), field.value});
    }
  }
  return settings;
}

/// None if the entry has vanished. Throws, with words for people, if it has no usable record.
std::vector<Record> read_record(const std::string& root, const admin::DescribedEntry& entry) {
  if (!entry.summary) {
    throw FormatError(entry.problem);
  }
  const auto file = os::File::open(entry_path(root, entry.file.key), os::Links::Refuse);
  if (!file) {
    return {};
  }
  const std::string recorded = read_recorded_inputs(*file, file->status().size, entry.file.key);
  if (recorded.empty()) {
    throw std::runtime_error("it was stored without its inputs");
  }
  BuildRequest request = parse_recorded_request(recorded);
  // The link that takes it has a record, and brings it along where a driver needs it.
  if (request.operation == Operation::Compile && has_image_of(ImageFormat::Spirv, request)) {
    return {};
  }
  const EntryDetails& details = entry.summary->details;
  return {Record{.request = std::move(request),
                 .api = entry.field(key_field::api) == name_of(Api::OpenCl) ? Api::OpenCl
                                                                            : Api::LevelZero,
                 .target = target_of_entry(entry),
                 .settings = settings_of_entry(*entry.summary),
                 .program = details.program,
                 .device = std::string(entry.field(key_field::device_name)),
                 .time = details.is_time_net ? std::optional(details.build_time) : std::nullopt}};
}

/// Gathers records, and the reasons why some entries have none.
class RecordList {
public:
  void omit(std::string name, std::string reason) {
    records_.omissions.push_back(
        {std::move(name), nullptr, OmissionKind::Unpredictable, std::move(reason)});
  }

  /// `read` returns the entry's records, or throws with words for people.
  template <class Read>
  void add(const admin::DescribedEntry& entry, Read read) {
    try {
      for (Record& record : read()) {
        record.name = record_name(entry);
        pool_.share(record.request);
        records_.builds.push_back(std::move(record));
      }
    } catch (const FormatError& error) {
      omit(record_name(entry), concat("it cannot be read: ", error.what()));
    } catch (const std::runtime_error& error) {
      omit(record_name(entry), error.what());
    }
  }

  Records take() { return std::move(records_); }

private:
  Records records_;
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
std::vector<Record> read_dpcpp_item(const admin::dpcpp::Folder& folder, std::uint32_t number,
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
  const auto note_items = [&](const admin::dpcpp::Folder& folder) {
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

} // namespace

Records read_records(const std::string& root, const os::Environment& environment) {
  RecordList list;
  add_own_records(root, list);
  if (admin::holds_cache(root, admin::Layout::Dpcpp)) {
    if (const auto directory = os::Directory::open(root)) {
      add_dpcpp_records(*directory, environment, list);
    }
  }
  return list.take();
}

} // namespace syclcache
