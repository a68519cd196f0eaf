#include "doctor/checks.hpp"

#include "admin/dpcpp/tree.hpp"
#include "admin/layouts.hpp"
#include "config/units.hpp"
#include "os/text.hpp"
#include "store/bookkeeping.hpp"
#include "store/counters.hpp"
#include "store/eviction.hpp"
#include "store/size_limit.hpp"
#include "store/trust.hpp"

#include <algorithm>
#include <system_error>

#include <boost/filesystem/operations.hpp>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

// This file checks the configuration, the disk, the roots and the caches of other programs, in that
// order. The check of the record of misses is in record.cpp.
namespace syclcache::doctor {
namespace {

namespace fs = boost::filesystem;

/// Returns false also if the path cannot be examined.
bool is_present(const std::string& path) {
  boost::system::error_code ignored;
  return fs::exists(path, ignored);
}

Finding finding_of_mode(Mode mode) {
  const auto note = [mode](std::string_view effect) {
    return Finding{"mode", Severity::Note, concat(name_of(mode), ": ", effect),
                   "If that is not meant, 'syclcache config' shows where it is set."};
  };
  switch (mode) {
  case Mode::Off:
    return {"mode", Severity::Problem, "off: nothing is cached",
            "Set SYCLCACHE_MODE=on. 'syclcache config' shows where it is turned off."};
  case Mode::ReadOnly:
    return note("nothing is stored, and no miss is recorded");
  case Mode::Rebuild:
    return note("nothing hits");
  case Mode::RequireHit:
    return note("a miss fails the program's build");
  case Mode::On:
    break;
  }
  return {"mode", Severity::Ok, "on"};
}

/// This is room for a large entry and its temporary file.
constexpr std::uint64_t least_free_space = std::uint64_t{32} << 20;

struct FileSystemKind {
  std::uint32_t magic;
  std::string_view name;
  /// The trait is empty for an ordinary local file system.
  std::string_view trait;
  std::string_view advice;
};

constexpr std::string_view is_remote = "hosts share their builds, but every hit asks a server";
constexpr std::string_view remote_advice =
    "For many ranks, fill it ahead of time, name it in SYCLCACHE_READONLY_DIRS, and let "
    "SYCLCACHE_DIR be local.";
constexpr std::string_view is_volatile = "the cache takes memory, and is gone after a restart";
constexpr std::string_view volatile_advice = "To keep it, set SYCLCACHE_DIR to a folder on a disk.";

/// The magic numbers that are written out are not in the kernel's headers.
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

/// Checks the kind of file system that the root is on, or will be on, and its free space. `used` is
/// the size of the entries.
void check_disk(const std::string& root, std::uint64_t limit, std::uint64_t used,
                Findings& findings) {
  struct statfs disk{};
  for (fs::path path = root; ::statfs(path.c_str(), &disk) != 0;) {
    if (errno != ENOENT || path == "/") {
      const std::string reason = std::generic_category().message(errno);
      findings.push_back(
          {"space", Severity::Note, concat("cannot ask ", path.string(), ": ", reason)});
      return;
    }
    path = path.has_parent_path() ? path.parent_path() : "/";
  }
  findings.push_back(finding_of_file_system(static_cast<std::uint32_t>(disk.f_type)));
  findings.push_back(finding_of_space(disk, limit, used));
}

struct BookkeepingFile {
  const char* name;
  bool (*holds_junk)(const os::File&);
  std::string_view loss;
};

constexpr BookkeepingFile bookkeeping_files[] = {
    {usage_name, usage_is_damaged, "the size limit is kept only roughly"},
    {counters_name, counters_are_damaged, "the counters start from zero"},
    {misses_name, ring_is_damaged, "earlier misses may be forgotten"},
    {digests_name, ring_is_damaged, "the compiler's files are read once more"},
    {removals_name, ring_is_damaged, "earlier evictions may be forgotten"},
};

constexpr std::string_view ownership_remedy =
    "Give it the owner and the permissions of the rest of the cache.";

bool is_unwritable(const std::string& path) {
  return ::access(path.c_str(), W_OK) != 0 && errno != ENOENT;
}

/// Returns "PATH", or "PATH (a symbolic link to TARGET)".
std::string root_with_target(const std::string& root) {
  boost::system::error_code error;
  if (!fs::is_symlink(root, error)) {
    return root;
  }
  const fs::path target = fs::canonical(root, error);
  return error ? root : concat(root, " (a symbolic link to ", target.string(), ')');
}

void check_bookkeeping(const Tree& tree, bool must_be_writable, Findings& findings) {
  for (const BookkeepingFile& kept : bookkeeping_files) {
    const std::string path = tree.directory().path_of(kept.name);
    const auto complain = [&](std::string_view fault, std::string_view remedy) {
      findings.push_back(
          {"bookkeeping", Severity::Problem, concat(path, ' ', fault), std::string(remedy)});
    };
    const auto status = tree.directory().status_of(kept.name);
    if (!status) {
      continue;
    }
    if (status->kind != os::FileKind::Regular) {
      complain("is not a regular file", "Remove it. It is made anew.");
    } else if (::access(path.c_str(), must_be_writable ? R_OK | W_OK : R_OK) != 0) {
      complain("is closed to you", ownership_remedy);
    } else if (const auto file = tree.directory().open_file(kept.name, os::Access::Read);
               file && kept.holds_junk(*file)) {
      complain(concat("holds junk, so ", kept.loss, "; entries are not affected"),
               "Delete it, or let later builds overwrite it.");
    }
  }
}

struct ShardSurvey {
  std::uint64_t entries = 0;
  std::uint64_t size = 0;
  std::uint64_t largest_entry = 0;
  /// These are the paths of the shards that cannot be used.
  std::vector<std::string> closed;
};

ShardSurvey survey_shards(const Tree& tree, bool must_be_writable) {
  ShardSurvey survey;
  for (unsigned index = 0; index < shard_count; ++index) {
    const std::string path = tree.directory().path_of(shard_name(index));
    try {
      const auto shard = tree.scan(index);
      if (shard) {
        survey.entries += shard->entries.size();
        survey.size += usage_of(shard->entries).disk_size();
        for (const StoredEntry& entry : shard->entries) {
          survey.largest_entry = std::max(survey.largest_entry, entry.size);
        }
      }
      const auto status = tree.directory().status_of(shard_name(index));
      if ((status && status->kind != os::FileKind::Directory) ||
          (must_be_writable && is_unwritable(path))) {
        survey.closed.push_back(path);
      }
    } catch (const std::system_error&) {
      survey.closed.push_back(path);
    }
  }
  return survey;
}

ShardSurvey check_tree(std::string_view check, const std::string& root, const Tree& tree,
                       bool must_be_writable, Findings& findings) {
  ShardSurvey survey = survey_shards(tree, must_be_writable);
  findings.push_back(
      {check, Severity::Ok,
       concat(root_with_target(root), ": ", survey.entries,
              survey.entries == 1 ? " entry, " : " entries, ", format_size(survey.size),
              is_shared(tree.directory().file().status()) ? ", shared with its group" : "")});
  if (!survey.closed.empty()) {
    findings.push_back(
        {check, Severity::Problem,
         concat(survey.closed.front(), " is not a folder that you may use",
                survey.closed.size() > 1 ? concat(", nor are ", survey.closed.size() - 1, " more")
                                         : "",
                ", so some builds are never cached"),
         concat(ownership_remedy, " If it is no folder, move it away.")});
  }
  return survey;
}

/// Returns the size of the largest entry.
std::uint64_t check_writable_root(const Settings& settings, Findings& findings) {
  const std::string& root = settings.dir;
  check_root(root, StoreAccess::Writable);
  if (stores_builds(settings.mode)) {
    check_writable(root);
  }
  ShardSurvey survey;
  if (const auto tree = Tree::open(root)) {
    survey = check_tree("root", root, *tree, stores_builds(settings.mode), findings);
    check_bookkeeping(*tree, stores_builds(settings.mode), findings);
  } else {
    findings.push_back(
        {"root", Severity::Ok,
         concat(root_with_target(root),
                os::status_of(root) ? " holds no cache yet" : " does not exist yet",
                stores_builds(settings.mode) ? "; the first build creates it" : "")});
  }
  if (stores_builds(settings.mode)) {
    check_disk(root, limit_for_writing(settings).size, survey.size, findings);
  }
  return survey.largest_entry;
}

void check_readonly_root(const std::string& root, Findings& findings) {
  const auto tree = check_root(root, StoreAccess::ReadOnly) ? Tree::open(root) : std::nullopt;
  if (tree) {
    check_tree("readonly_dir", root, *tree, false, findings);
  } else {
    findings.push_back({"readonly_dir", Severity::Problem,
                        root + (os::status_of(root) ? " holds no cache" : " does not exist"),
                        "Mount or fill it, or take it out of SYCLCACHE_READONLY_DIRS."});
  }
}

template <class Check>
void report_refusal_of(std::string_view name, Findings& findings, const Check& check) {
  try {
    check();
  } catch (const std::runtime_error& error) {
    findings.push_back(finding_from_message(name, Severity::Problem, error.what(),
                                            "Mend that path, or choose another cache root."));
  }
}

struct OtherCache {
  std::string_view check;
  std::string_view switch_variable;
  admin::Layout layout;
  bool is_on_by_default;
  std::string_view under_syclcache;
};

constexpr OtherCache dpcpp_cache{"dpcpp_cache", "SYCL_CACHE_PERSISTENT", admin::Layout::Dpcpp,
                                 false,
                                 "Under 'syclcache run' and 'syclcache env' it keeps no images, "
                                 "since it can answer with stale code."};
constexpr OtherCache driver_cache{
    "driver_cache", "NEO_CACHE_PERSISTENT", admin::Layout::Driver, true,
    "Under syclcache it serves the builds that syclcache does not hold."};

std::string place_of(const OtherCache& cache, const os::Environment& environment) {
  const std::string root = admin::default_root(cache.layout, {}, environment);
  if (root.empty()) {
    return "it has no place, since HOME is not set";
  }
  return concat(is_present(root) ? "it is in " : "there is none in ", root);
}

Finding finding_of_cache(const OtherCache& cache, const os::Environment& environment) {
  const auto value = os::value_of(environment, cache.switch_variable);
  const bool is_on = value ? *value != "0" : cache.is_on_by_default;
  const std::string text =
      concat(is_on ? "on in this shell (" : "off (", cache.switch_variable,
             value ? '=' + *value : " is unset", "); ", place_of(cache, environment));
  if (!is_on) {
    return {cache.check, Severity::Ok, text};
  }
  return {cache.check, Severity::Note, text, std::string(cache.under_syclcache)};
}

/// Looks for files that stop DPC++'s programs. It does so even if that cache is off in this shell,
/// since a job script may turn it on.
void check_dpcpp_hazards(const os::Environment& environment, Findings& findings) {
  const std::string root = admin::default_root(dpcpp_cache.layout, {}, environment);
  try {
    for (const admin::Problem& hazard :
         root.empty() ? std::vector<admin::Problem>() : admin::find_dpcpp_hazards(root)) {
      findings.push_back({dpcpp_cache.check, Severity::Problem,
                          concat(hazard.path, ": ", hazard.text),
                          "Run 'syclcache verify --repair --layout dpcpp'."});
    }
  } catch (const std::runtime_error& error) {
    findings.push_back({dpcpp_cache.check, Severity::Note, error.what()});
  }
}

Finding finding_of_driver_cache(const os::Environment& environment) {
  Finding finding = finding_of_cache(driver_cache, environment);
  const auto chosen = os::value_of(environment, "NEO_CACHE_DIR");
  if (finding.severity == Severity::Note && chosen && !is_present(*chosen)) {
    finding.text = concat("off, because NEO_CACHE_DIR names ", *chosen, ", which does not exist");
    finding.remedy = "If you want that cache, create the folder: the driver does not.";
  }
  return finding;
}

} // namespace

void check_configuration(const Configuration& configuration, Findings& findings) {
  std::vector<std::string> present = configuration.files;
  std::erase_if(present, [](const std::string& path) { return !is_present(path); });
  if (configuration.errors.empty()) {
    findings.push_back(
        {"config", Severity::Ok,
         present.empty() ? "no config file; " + join(configuration.files, " or ") + " would be read"
                         : join(present, ", ")});
  }
  for (const std::string& error : configuration.errors) {
    findings.push_back(finding_from_message("config", Severity::Problem, error,
                                            "Correct or remove it. Until then it is ignored."));
  }
  for (const std::string& warning : configuration.warnings) {
    findings.push_back(finding_from_message("config", Severity::Note, warning, ""));
  }
  findings.push_back(finding_of_mode(configuration.settings.mode));
}

std::uint64_t check_roots(const Settings& settings, Findings& findings) {
  std::uint64_t largest_entry = 0;
  report_refusal_of("root", findings,
                    [&] { largest_entry = check_writable_root(settings, findings); });
  for (const std::string& root : settings.readonly_dirs) {
    report_refusal_of("readonly_dir", findings, [&] { check_readonly_root(root, findings); });
  }
  return largest_entry;
}

void check_other_caches(const os::Environment& environment, Findings& findings) {
  const std::string value = os::value_of(environment, dpcpp_cache.switch_variable).value_or("0");
  if (value == "0" || value == "1") {
    findings.push_back(finding_of_cache(dpcpp_cache, environment));
  } else {
    findings.push_back({dpcpp_cache.check, Severity::Problem,
                        concat(dpcpp_cache.switch_variable, " is '", value,
                               "', which makes DPC++ programs throw an exception"),
                        "Set it to 0 or 1, or unset it."});
  }
  check_dpcpp_hazards(environment, findings);
  findings.push_back(finding_of_driver_cache(environment));
}

} // namespace syclcache::doctor
