#pragma once

#include "os/text.hpp"

#include <string>
#include <string_view>

// The library's only output. It is silent until configured, and it never throws.
namespace syclcache::log {

enum class Level { Trace, Debug, Info, Warning, Error, Off };

/// Lines go to the file or, if the path is empty, to standard error. Call it before other threads
/// log.
void configure(Level level, const std::string& path);

bool enabled(Level level) noexcept;
void write(Level level, std::string_view message) noexcept;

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
