#pragma once

#include "precompile/jobs.hpp"

#include <string>
#include <string_view>

namespace syclcache {

/// Where native binaries go for the linked library to register: FOLDER/TARGET/API/NAME-KEY.bin,
/// each with a .prop file beside it. It may be shared between threads and between processes.
class OutputFolder {
public:
  /// Creates it. Throws InvalidValue if it cannot be written to.
  explicit OutputFolder(std::string path);

  /// Returns the binary's path, or an empty one for an object, which is no use by itself. Throws
  /// std::system_error or FormatError.
  std::string write(const Order& order, std::string_view binary) const;

private:
  std::string path_;
};

} // namespace syclcache
