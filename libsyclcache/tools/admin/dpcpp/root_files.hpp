#pragma once

#include "admin/findings.hpp"
#include "os/directory.hpp"

#include <vector>

// What DPC++ keeps in and beside the root when SYCL_CACHE_MAX_SIZE is set: the total size of the
// items, the lock of that, and the marks of an eviction.
namespace syclcache::admin::dpcpp {

bool has_size_file(const os::Directory& root);

/// The size file's lock or a mark; or a size file that can hardly be anybody else's.
bool has_root_files(const os::Directory& root);

struct RootReport {
  std::vector<Problem> problems;
  std::vector<std::string> notes;
  std::vector<std::string> errors;
};

/// Finds stale locks and marks, and with `repair` removes them.
void check_root_locks(const os::Directory& root, bool repair, RootReport& report);

/// Reports a size file that holds no number, without counting the items.
void check_size_file_is_number(const os::Directory& root, RootReport& report);

/// Compares the size file, if there is one, with the items, and with `repair` corrects it.
void check_size_file(const os::Directory& root, bool repair, RootReport& report);

} // namespace syclcache::admin::dpcpp
