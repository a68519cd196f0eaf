#include "transfer/remote/survey.hpp"

#include "os/bytes.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache::transfer {
namespace {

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
