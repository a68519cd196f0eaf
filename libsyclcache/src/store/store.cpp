#include "store/store.hpp"

#include "os/bytes.hpp"
#include "store/draft.hpp"
#include "store/layout.hpp"

namespace syclcache {
namespace {

using namespace std::chrono_literals;

/// How exact the time of last use is. Finer would make hits write to a shared file system.
constexpr os::Duration use_time_resolution = 1h;

} // namespace

std::optional<Entry> Store::find(const Key& key, bool record_use) const {
  if (!trusted_.load(std::memory_order_relaxed)) {
    if (!check_root(root_, access_)) {
      return std::nullopt;
    }
    trusted_.store(true, std::memory_order_relaxed);
  }
  const auto file = os::File::open(entry_path(root_, key.digest()), os::Links::Refuse);
  if (!file) {
    return std::nullopt;
  }
  const os::FileStatus status = file->status();
  if (status.kind != os::FileKind::Regular) {
    throw FormatError("it is not a regular file");
  }
  Entry entry = read_entry(*file, status.size, key);
  if (record_use && os::now() - status.modified > use_time_resolution) {
    file->touch();
  }
  return entry;
}

PublishResult publish(const Tree& tree, const Digest& key, std::string_view entry,
                      Existing existing, std::uint64_t max_size) {
  if (!fits_alone(entry.size(), max_size)) {
    return {Publication::TooLarge};
  }
  Draft draft(tree, key);
  draft.append(entry);
  return draft.publish(existing, max_size);
}

} // namespace syclcache
