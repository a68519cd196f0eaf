#pragma once

#include "os/file_lock.hpp"
#include "store/tree.hpp"

#include <optional>
#include <string>

namespace syclcache {

/// One of a tree's own files, open for a change and locked if that can be had in time.
///
/// A holder may be stopped for days. So whoever has waited for it in vain leaves an empty file,
/// NAME.stalled, and while that is there no process waits. The next to get the lock removes it.
class BookkeepingFile {
public:
  BookkeepingFile(const Tree& tree, const std::string& name, os::Duration patience);

  const os::File& file() const { return *file_; }

private:
  // Both are set by the constructor.
  std::optional<os::File> file_;
  std::optional<os::FileLock> lock_;
};

} // namespace syclcache
