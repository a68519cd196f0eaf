#include "config/units.hpp"
#include "doctor/checks.hpp"
#include "os/text.hpp"
#include "store/counters.hpp"
#include "store/ring.hpp"
#include "store/size_limit.hpp"
#include "store/trust.hpp"
#include "store/usage.hpp"
#include "store/writability.hpp"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <system_error>

#include <unistd.h>

namespace syclcache::doctor {
namespace {

struct BookkeepingFile {
  const char* name;
  bool (*holds_junk)(const os::File&);
  std::string_view loss;
};

constexpr BookkeepingFile bookkeeping_files[] = {
    {usage_name, usage_holds_junk, "the size limit is kept only roughly"},
    {counters_name, counters_hold_junk, "the counters start from zero"},
    {misses_name, ring_holds_junk, "earlier misses may be forgotten"},
    {digests_name, ring_holds_junk, "the compiler's files are read once more"},
    {removals_name, ring_holds_junk, "earlier evictions may be forgotten"},
};

constexpr std::string_view ownership_remedy =
    "Give it the owner and the permissions of the rest of the cache.";

bool is_unwritable(const std::string& path) {
  return ::access(path.c_str(), W_OK) != 0 && errno != ENOENT;
}

/// "PATH", or "PATH (a link to TARGET)".
std::string root_with_target(const std::string& root) {
  const auto link = os::status_of(root, os::Links::Refuse);
  char target[PATH_MAX];
  return link && link->kind == os::FileKind::Other && ::realpath(root.c_str(), target) != nullptr
             ? concat(root, " (a symbolic link to ", target, ')')
             : root;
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
  /// The paths of those that cannot be used.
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

} // namespace

std::uint64_t check_roots(const Settings& settings, Findings& findings) {
  std::uint64_t largest_entry = 0;
  report_refusal_of("root", findings,
                    [&] { largest_entry = check_writable_root(settings, findings); });
  for (const std::string& root : settings.readonly_dirs) {
    report_refusal_of("readonly_dir", findings, [&] { check_readonly_root(root, findings); });
  }
  return largest_entry;
}

} // namespace syclcache::doctor
