#include "config/units.hpp"
#include "doctor/checks.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <system_error>

#include <linux/magic.h>
#include <sys/vfs.h>

namespace syclcache::doctor {
namespace {

/// Room for a large entry and its temporary file.
constexpr std::uint64_t least_free_space = std::uint64_t{32} << 20;

struct FileSystemKind {
  std::uint32_t magic;
  std::string_view name;
  /// Empty for an ordinary local one.
  std::string_view trait;
  std::string_view advice;
};

constexpr std::string_view is_remote = "hosts share their builds, but every hit asks a server";
constexpr std::string_view remote_advice =
    "For many ranks, fill it ahead of time, name it in SYCLCACHE_READONLY_DIRS, and let "
    "SYCLCACHE_DIR be local.";
constexpr std::string_view is_volatile = "the cache takes memory, and is gone after a restart";
constexpr std::string_view volatile_advice = "To keep it, set SYCLCACHE_DIR to a folder on a disk.";

// Those that are numbers are not part of the kernel's headers.
constexpr FileSystemKind file_system_kinds[] = {
    {EXT4_SUPER_MAGIC, "ext4"},
    {XFS_SUPER_MAGIC, "XFS"},
    {BTRFS_SUPER_MAGIC, "Btrfs"},
    {0x2fc12fc1, "ZFS"},
    {OVERLAYFS_SUPER_MAGIC, "overlayfs", "in a container, the cache ends with it",
     "To keep it, set SYCLCACHE_DIR to a mounted volume."},
    {TMPFS_MAGIC, "tmpfs", is_volatile, volatile_advice},
    {RAMFS_MAGIC, "ramfs", is_volatile, volatile_advice},
    {NFS_SUPER_MAGIC, "NFS", is_remote, remote_advice},
    {0x0bd00bd0, "Lustre", is_remote, remote_advice},
    {0x47504653, "GPFS", is_remote, remote_advice},
    {0x19830326, "BeeGFS", is_remote, remote_advice},
    {0x00c36400, "CephFS", is_remote, remote_advice},
};

Finding finding_of_file_system(std::uint32_t magic) {
  const auto* kind = std::ranges::find(file_system_kinds, magic, &FileSystemKind::magic);
  if (kind == std::end(file_system_kinds)) {
    return {"file_system", Severity::Ok, concat("of type number ", magic)};
  }
  if (kind->trait.empty()) {
    return {"file_system", Severity::Ok, std::string(kind->name)};
  }
  return {"file_system", Severity::Note, concat(kind->name, ": ", kind->trait),
          std::string(kind->advice)};
}

Finding finding_of_space(const struct statfs& disk, std::uint64_t limit, std::uint64_t used) {
  const std::uint64_t available = disk.f_bavail * static_cast<std::uint64_t>(disk.f_frsize);
  const std::string free = format_size(available) + " free";
  const std::string make_room =
      "Make room, as with 'syclcache prune --max-size', or set SYCLCACHE_DIR to another disk.";
  const std::uint64_t growth = limit == 0 ? UINT64_MAX : limit - std::min(limit, used);
  // A total of zero means that the file system does not count.
  if (disk.f_blocks == 0) {
    return {"space", Severity::Ok, "the file system does not tell how much is free"};
  }
  if (disk.f_files != 0 && disk.f_ffree == 0) {
    return {"space", Severity::Problem, "the disk has no inodes left", make_room};
  }
  if (available < (limit == 0 ? least_free_space : std::min(limit, least_free_space))) {
    return {"space", Severity::Problem, "the disk is all but full: " + free, make_room};
  }
  if (available < growth) {
    return {"space", Severity::Note,
            concat(free, ", and the cache ",
                   limit == 0 ? "has no size limit" : "may grow by " + format_size(growth)),
            "So that it cannot fill the disk, set a smaller one with 'syclcache limit SIZE'."};
  }
  return {"space", Severity::Ok, concat(free, ", for a limit of ", format_size(limit))};
}

} // namespace

void check_disk(const std::string& root, std::uint64_t limit, std::uint64_t used,
                Findings& findings) {
  struct statfs disk{};
  for (std::string path = root; ::statfs(path.c_str(), &disk) != 0;) {
    if (errno != ENOENT || path == "/") {
      const std::string reason = std::generic_category().message(errno);
      findings.push_back({"space", Severity::Note, concat("cannot ask ", path, ": ", reason)});
      return;
    }
    path.resize(std::max<std::size_t>(path.rfind('/'), 1));
  }
  findings.push_back(finding_of_file_system(static_cast<std::uint32_t>(disk.f_type)));
  findings.push_back(finding_of_space(disk, limit, used));
}

} // namespace syclcache::doctor
