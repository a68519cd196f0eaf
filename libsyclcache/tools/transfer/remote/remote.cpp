#include "transfer/remote/remote.hpp"

#include "intel/targets.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "store/profile.hpp"
#include "transfer/remote/s3_remote.hpp"

#include <algorithm>

namespace syclcache::transfer {
namespace {

constexpr std::string_view custom_group = "custom";
constexpr std::string_view group_part_letters = "abcdefghijklmnopqrstuvwxyz0123456789_.";
constexpr std::size_t max_group_part_size = 40;
constexpr std::size_t group_digest_size = 16;

bool is_group_part(std::string_view text) {
  return !text.empty() && text.size() <= max_group_part_size &&
         text.find_first_not_of(group_part_letters) == std::string_view::npos &&
         text.find("..") == std::string_view::npos;
}

/// Leaves out the settings, which a program may change after it has started.
std::string digest_of_device(const Fields& fields) {
  std::string encoded;
  for (const auto& [name, value] : fields) {
    if (name.starts_with(key_field::device_prefix) || name == key_field::driver ||
        name == key_field::driver_library || name == key_field::compiler) {
      append_field(encoded, name, value);
    }
  }
  return Digest::of(encoded).hex().substr(0, group_digest_size);
}

template <class Identity>
std::string group_for(const Identity& identity) {
  return group_of(decode_fields(make_key(BuildRequest{}, identity).encoded()));
}

constexpr std::size_t max_remote_groups = 10'000;

void list_folder(Remote& remote, const std::string& folder, const NameVisitor& visit) {
  try {
    remote.list(folder, visit);
  } catch (const FormatError& error) {
    throw RemoteError(concat("its listing of ", folder, " is unusable: ", error.what()));
  }
}

void check_listing_size(std::size_t size, std::size_t most) {
  if (size > most) {
    throw FormatError(concat("it has more than ", most, " names. Remove old entries there"));
  }
}

} // namespace

std::unique_ptr<Remote> open_remote(const Address& address, RemoteUse use,
                                    const os::Environment& environment,
                                    const RequestLimits& limits) {
  if (address.scheme == "file") {
    return open_folder_remote(address, use, limits.time_limit);
  }
  return (address.scheme == "s3" ? open_s3_remote : open_web_remote)(address, environment, limits);
}

std::string group_of(const Fields& key_fields) {
  const auto part = [&key_fields](std::string_view name) {
    const std::string_view value = value_of(key_fields, name);
    return concat('-', is_group_part(value) ? value : "none");
  };
  if (value_of(key_fields, key_field::api) == custom_group) {
    return std::string(custom_group);
  }
  if (is_profile_key(key_fields)) {
    return std::string(profile_api);
  }
  if (!value_of(key_fields, key_field::target).empty()) {
    return concat("target", part(key_field::api), part(key_field::target), part(key_field::driver));
  }
  return concat("device", part(key_field::api), part(key_field::device_architecture),
                part(key_field::device_id), '-', digest_of_device(key_fields));
}

std::string group_folder(std::string_view group) {
  return concat(remote_tree, group, '/');
}

void GroupChoice::add_target(const Target& target) {
  wants_all_ = false;
  targets_.insert(&target);
}

void GroupChoice::add_devices(std::span<const DeviceIdentity> devices) {
  wants_all_ = false;
  // Nothing says where these can be used.
  groups_.emplace(custom_group);
  for (const DeviceIdentity& device : devices) {
    groups_.insert(group_for(device));
    if (!device.target.empty()) {
      for (const std::string& build :
           {driver_build_number(device.driver_version), std::string(any_driver)}) {
        groups_.insert(group_for(TargetIdentity{device.api, device.target, build}));
      }
    }
  }
}

bool GroupChoice::wants(std::string_view group) const {
  // A profile serves every device.
  if (group == profile_api) {
    return true;
  }
  if (group == custom_group) {
    return !api_ && (wants_all_ || groups_.contains(group));
  }
  const std::vector<std::string> parts = split(group, "-");
  const bool is_target = parts.size() == 4 && parts[0] == "target";
  const bool is_device =
      parts.size() == 5 && parts[0] == "device" && parts[4].size() == group_digest_size;
  if ((!is_target && !is_device) || !std::ranges::all_of(parts, is_group_part) ||
      (api_ && parts[1] != name_of(*api_))) {
    return false;
  }
  return wants_all_ || groups_.contains(group) ||
         targets_.contains(is_target ? target_named(parts[2])
                                     : target_of_device(parts[2], parts[3]));
}

std::vector<std::string> list_groups(Remote& remote, const GroupChoice& choice) {
  std::set<std::string> groups;
  list_folder(remote, remote_tree, [&](const RemoteName& found) {
    if (choice.wants(found.name)) {
      groups.emplace(found.name);
      check_listing_size(groups.size(), max_remote_groups);
    }
  });
  return {groups.begin(), groups.end()};
}

std::vector<RemoteEntry> list_entries(Remote& remote, const std::string& group) {
  std::vector<RemoteEntry> entries;
  list_folder(remote, group_folder(group), [&entries](const RemoteName& found) {
    const auto key = Digest::from_hex(found.name);
    // An index has each name twice in a row: as the link, and as its text.
    if (key && (entries.empty() || entries.back().key != *key)) {
      entries.push_back({*key, found.size, found.modified});
      check_listing_size(entries.size(), max_remote_entries);
    }
  });
  std::ranges::sort(entries, {}, &RemoteEntry::key);
  const auto repeats = std::ranges::unique(entries, {}, &RemoteEntry::key);
  entries.erase(repeats.begin(), repeats.end());
  return entries;
}

} // namespace syclcache::transfer
