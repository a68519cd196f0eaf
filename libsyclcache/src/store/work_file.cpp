#include "store/work_file.hpp"

#include "os/log.hpp"
#include "os/machine.hpp"
#include "store/layout.hpp"

#include <system_error>

#include <unistd.h>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t tag_size = 16;

/// A live lease is written every second and an entry is written in one go, so this is mostly an
/// allowance for clocks that disagree.
constexpr os::Duration abandoned_after = 1h;

bool is_litter(const Shard& shard, const std::string& name) {
  const auto status = shard.directory.status_of(name);
  if (!status || os::now() - status->modified > abandoned_after) {
    return status.has_value();
  }
  const auto file = shard.directory.open_file(name, os::Access::Read);
  if (!file) {
    return false;
  }
  // A temporary file has the tag in its name, a lease at the start of its text.
  std::string tag = parse_name(shard.index, name)->host_tag;
  if (tag.empty()) {
    tag.resize(tag_size);
    tag.resize(file->read_at(tag, 0));
  }
  return owner_is_dead(shard.directory, *file, tag);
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
  // The name goes before the lock does, or a waiter would take us for dead.
  if (is_ours()) {
    shard_.try_remove_file(name_);
  }
}

bool WorkFile::is_ours() const {
  return creator_ == ::getpid();
}

bool owner_is_dead(const os::Directory& shard, const os::File& file, std::string_view owner_tag) {
  // An owner locks the file right after creating it, and before it writes to it. Should one be
  // held up in between for longer than this, it only loses its entry.
  constexpr os::Duration time_to_lock = 100ms;
  const os::FileStatus status = file.status();
  return owner_tag == host_tag(shard) &&
         (status.size > 0 || os::now() - status.modified > time_to_lock) && os::is_unlocked(file);
}

std::vector<std::string> find_litter(const Shard& shard) {
  std::vector<std::string> litter;
  for (const std::string& name : shard.work_files) {
    try {
      // An owner that has just finished has let go of its lock too, but then the name is gone.
      if (is_litter(shard, name) && shard.directory.status_of(name)) {
        litter.push_back(name);
      }
    } catch (const std::system_error& error) {
      log::debug(error.what());
    }
  }
  return litter;
}

void remove_litter(const Shard& shard) {
  for (const std::string& name : find_litter(shard)) {
    shard.directory.try_remove_file(name);
  }
}

} // namespace syclcache
