#pragma once

#include "os/text.hpp"

#include <string>
#include <string_view>

// The log is the library's way to report. It is silent until it is configured, and it never throws.
namespace syclcache::log {

enum class Level { Trace, Debug, Info, Warning, Error, Off };

/// Sets the lowest level that is logged, and the file. An empty path means standard error. Call it
/// before other threads log.
void configure(Level level, const std::string& path);

bool enabled(Level level) noexcept;
void write(Level level, std::string_view message) noexcept;

/// Logs the concatenation of the parts, which is only built if the level is enabled.
template <class... Parts>
void at(Level level, const Parts&... parts) noexcept {
  if (enabled(level)) {
    try {
      write(level, concat(parts...));
    } catch (const std::bad_alloc&) {
      write(level, "out of memory");
    }
  }
}

template <class... Parts>
void debug(const Parts&... parts) noexcept {
  at(Level::Debug, parts...);
}
template <class... Parts>
void info(const Parts&... parts) noexcept {
  at(Level::Info, parts...);
}
template <class... Parts>
void warning(const Parts&... parts) noexcept {
  at(Level::Warning, parts...);
}

} // namespace syclcache::log
