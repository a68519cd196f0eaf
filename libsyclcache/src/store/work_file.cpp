#include "store/work_file.hpp"

#include "os/directory.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"
#include "store/layout.hpp"

#include <system_error>
#include <thread>
#include <utility>

#include <unistd.h>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t tag_size = 16;

/// This is more than a machine's clock is off by if it was set in the wrong time zone.
constexpr os::Duration clock_tolerance = 26h;
/// A live lease is written every second and an entry is written in one go.
constexpr os::Duration abandoned_after = 1h;

/// An owner locks the file right after creating it, and before it writes to it. Should one be held
/// up in between for longer than this, it only loses its entry.
constexpr os::Duration time_to_lock = 100ms;

/// An empty lease may be another host's, whose lock does not show and whose clock is not ours.
constexpr os::Duration time_to_first_write = 1min;

/// A holder that is killed before its first write leaves no tag to tell whose lock would show.
bool lease_was_left_empty(const os::Directory& shard, const std::string& name) {
  // This host may only remember it as empty.
  os::refresh_name(shard, name);
  const auto file = shard.open_file(name, os::Access::Read);
  return file && os::now() - file->status().modified > time_to_first_write &&
         os::is_unlocked(*file) && read_lease_line(*file).empty();
}

/// Describes a work file that is stale, or seems to be.
struct StaleFile {
  std::string name;
  /// This is set for another machine's lease, whose date is the only sign that it is stale.
  std::optional<os::Time> dated;
  std::string line;
};

std::optional<StaleFile> examine(const Shard& shard, const std::string& name) {
  const auto status = shard.directory.status_of(name);
  if (!status) {
    return std::nullopt;
  }
  const bool seems_old = std::chrono::abs(os::now() - status->modified) > abandoned_after;
  try {
    const auto file = shard.directory.open_file(name, os::Access::Read);
    if (!file) {
      return std::nullopt;
    }
    // A temporary file has the tag in its name, a lease at the start of its text.
    const std::string named_tag = parse_name(shard.index, name)->host_tag;
    const std::string line = named_tag.empty() ? read_lease_line(*file) : "";
    const std::string tag = named_tag.empty() ? line.substr(0, tag_size) : named_tag;
    if (tag.empty() ? lease_was_left_empty(shard.directory, name)
                    : owner_is_dead(shard.directory, *file, tag)) {
      return StaleFile{name};
    }
    if (seems_old && line.ends_with('\n')) {
      return tag == host_tag(shard.directory)
                 ? std::nullopt
                 : std::optional(StaleFile{name, status->modified, line});
    }
  } catch (const std::system_error& error) {
    log::debug(error.what());
  }
  return seems_old ? std::optional(StaleFile{name}) : std::nullopt;
}

/// Returns the work files that are certainly stale, and those in doubt for which `is_dead` returns
/// true.
template <class Test>
std::vector<std::string> names_of_dead(const Shard& shard, const Test& is_dead) {
  std::vector<StaleFile> suspects;
  for (const std::string& name : shard.work_files) {
    try {
      if (auto suspect = examine(shard, name)) {
        suspects.push_back(std::move(*suspect));
      }
    } catch (const std::system_error& error) {
      log::debug(error.what());
    }
  }
  std::vector<std::string> names;
  for (const StaleFile& suspect : suspects) {
    try {
      // An owner that has just finished has let go of its lock too, but then the name is gone.
      if ((!suspect.dated || is_dead(suspect)) && shard.directory.status_of(suspect.name)) {
        names.push_back(suspect.name);
      }
    } catch (const std::system_error& error) {
      log::debug(error.what());
    }
  }
  return names;
}

} // namespace

std::string host_tag(const os::Directory& directory) {
  // Without a boot id the tag is random, and so equals nobody's.
  const std::string kernel = os::boot_id().empty() ? concat(os::random_number()) : os::boot_id();
  return Digest::of(concat(kernel, ' ', directory.file().status().device))
      .hex()
      .substr(0, tag_size);
}

WorkFile::WorkFile(os::Directory shard, std::string name, os::File file)
    : shard_(std::move(shard)), name_(std::move(name)), file_(std::move(file)), lock_(file_, 0s),
      creator_(::getpid()) {}

WorkFile::~WorkFile() {
  // The name goes before the lock does, or a waiter would take us for dead. A forked child must
  // leave its parent's file alone.
  if (creator_ == ::getpid()) {
    shard_.try_remove_file(name_);
  }
}

bool owner_is_dead(const os::Directory& shard, const os::File& file, std::string_view owner_tag) {
  const os::FileStatus status = file.status();
  return owner_tag == host_tag(shard) &&
         (status.size > 0 || os::now() - status.modified > time_to_lock) && os::is_unlocked(file);
}

std::string read_lease_line(const os::File& file) {
  std::string line(96, '\0');
  line.resize(file.read_at(line, 0));
  return line;
}

std::vector<std::string> find_stale_files(const Shard& shard) {
  bool waited = false;
  return names_of_dead(shard, [&](const StaleFile& lease) {
    if (!std::exchange(waited, true)) {
      std::this_thread::sleep_for(3 * longest_heartbeat);
    }
    os::refresh_name(shard.directory, lease.name);
    const auto file = shard.directory.open_file(lease.name, os::Access::Read);
    return file && read_lease_line(*file) == lease.line;
  });
}

void remove_stale_files(const Shard& shard) {
  // The shard's date is from the same clock as the lease's if a server sets them both.
  const auto is_old_by_both_clocks = [&shard](const StaleFile& lease) {
    const auto is_far = [&lease](os::Time time) {
      return std::chrono::abs(time - *lease.dated) > clock_tolerance;
    };
    return is_far(os::now()) && is_far(shard.directory.file().status().modified);
  };
  for (const std::string& name : names_of_dead(shard, is_old_by_both_clocks)) {
    shard.directory.try_remove_file(name);
  }
}

} // namespace syclcache
