#include "precompile/recorded/records.hpp"

#include "admin/kernel_names.hpp"
#include "admin/listing.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "store/layout.hpp"

#include <map>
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
  constexpr std::size_t key_digits = 12;
  constexpr std::size_t kernel_width = 40;
  const std::string name = "entry " + entry.file.key.hex().substr(0, key_digits);
  if (!entry.summary || entry.summary->details.kernels.empty()) {
    return name;
  }
  const std::string kernel = admin::demangle_kernel(entry.summary->details.kernels.front());
  return concat(name, " (", admin::abbreviate_kernel(kernel, kernel_width), ')');
}

const Target* target_of_entry(const admin::DescribedEntry& entry) {
  if (const std::string_view name = entry.field(key_field::target); !name.empty()) {
    return target_named(name);
  }
  const std::string_view id = entry.field(key_field::device_id);
  if (!id.starts_with("0x")) {
    return nullptr;
  }
  const Target* by_version = target_named(entry.field(key_field::device_architecture));
  const auto pci_id = static_cast<std::uint32_t>(parse_unsigned(id.substr(2), 16).value_or(0));
  return by_version != nullptr ? by_version : target_of_device(0, pci_id);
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

/// Nothing if the entry has vanished. Throws, with words for people, if it has no usable record.
std::optional<Record> read_record(const std::string& root, const admin::DescribedEntry& entry) {
  if (!entry.summary) {
    throw FormatError(entry.problem);
  }
  const auto file = os::File::open(entry_path(root, entry.file.key), os::Links::Refuse);
  if (!file) {
    return std::nullopt;
  }
  const std::string recorded = read_recorded_inputs(*file, file->status().size, entry.file.key);
  if (recorded.empty()) {
    throw std::runtime_error("it was stored without its inputs");
  }
  return Record{.name = record_name(entry),
                .request = parse_recorded_request(recorded),
                .api = entry.field(key_field::api) == name_of(Api::OpenCl) ? Api::OpenCl
                                                                           : Api::LevelZero,
                .target = target_of_entry(entry),
                .settings = settings_of_entry(*entry.summary)};
}

} // namespace

Records read_records(const std::string& root) {
  Records records;
  const auto omit = [&records](std::string name, std::string reason) {
    records.omissions.push_back(
        {std::move(name), nullptr, OmissionKind::Unpredictable, std::move(reason)});
  };
  const admin::Selection selection = admin::select_entries(root, {.order = admin::SortOrder::Key});
  for (const std::string& error : selection.errors) {
    omit(root, error);
  }
  ImagePool pool;
  admin::describe_entries(root, selection.entries, [&](auto batch) {
    for (const admin::DescribedEntry& entry : batch) {
      try {
        if (std::optional<Record> record = read_record(root, entry)) {
          pool.share(record->request);
          records.builds.push_back(std::move(*record));
        }
      } catch (const FormatError& error) {
        omit(record_name(entry), concat("it cannot be read: ", error.what()));
      } catch (const std::runtime_error& error) {
        omit(record_name(entry), error.what());
      }
    }
    return true;
  });
  return records;
}

} // namespace syclcache
