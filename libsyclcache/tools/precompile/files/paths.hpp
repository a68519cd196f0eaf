#pragma once

#include "os/file.hpp"

#include <string>
#include <string_view>
#include <utility>

namespace syclcache {

inline std::string folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "." : std::string(path.substr(0, slash ? slash : 1));
}

inline std::string_view base_name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

/// The same for all the names of one file.
using FileNumber = std::pair<std::uint64_t, std::uint64_t>;

inline FileNumber number_of(const os::FileStatus& status) {
  return {status.device, status.inode};
}

} // namespace syclcache
