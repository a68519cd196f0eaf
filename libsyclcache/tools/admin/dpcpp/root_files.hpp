#pragma once

#include "admin/findings.hpp"
#include "os/directory.hpp"

#include <vector>

// These functions check the files that DPC++ keeps in and beside the root of its cache when
// SYCL_CACHE_MAX_SIZE is set: the size file, which holds the total size of the items; that file's
// lock; and the marks, which are files that say that an eviction is in progress.
namespace syclcache::admin::dpcpp {

bool has_size_file(const os::Directory& root);

/// Returns whether the root has the size file's lock, a mark, or a size file that can hardly be
/// anybody else's.
bool has_root_files(const os::Directory& root);

/// RootReport collects what the checks below find.
struct RootReport {
  std::vector<Problem> problems;
  std::vector<std::string> notes;
  std::vector<std::string> errors;
};

/// Finds stale locks and marks, and removes them if `repair` is set.
void check_root_locks(const os::Directory& root, bool repair, RootReport& report);

/// Reports a size file that holds no number, without counting the items.
void check_size_file_is_number(const os::Directory& root, RootReport& report);

/// Compares the size file, if there is one, with the items, and corrects it if `repair` is set.
void check_size_file(const os::Directory& root, bool repair, RootReport& report);

} // namespace syclcache::admin::dpcpp
