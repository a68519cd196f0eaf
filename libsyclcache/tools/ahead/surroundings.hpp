#pragma once

#include "os/file.hpp"

#include <optional>
#include <string>

// A pool outlives the program that started it, so it needs surroundings of its own.
namespace syclcache {

/// Lets go of the terminal, the working folder and the limits that this process has inherited, and
/// lowers its priority. Throws std::system_error.
void detach_from_program();

/// Holds the scratch folders of all workers, so that a pool that is killed leaves one folder
/// behind, which the next pool removes.
class PoolFolder {
public:
  /// Creates the folder, and makes it this process's TMPDIR. Throws std::runtime_error.
  PoolFolder();
  PoolFolder(const PoolFolder&) = delete;
  PoolFolder& operator=(const PoolFolder&) = delete;
  ~PoolFolder();

private:
  std::string path_;
  std::optional<os::File> lock_;
};

} // namespace syclcache
