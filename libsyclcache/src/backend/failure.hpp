#pragma once

#include "os/text.hpp"

#include <syclcache/error.hpp>

// The errors of the linked library that read the same on both APIs.
namespace syclcache {

/// `what` says what failed and how. The message repeats the log, which is what people need to see.
inline error failure_with_log(errc code, std::string_view what, int driver_code, std::string log) {
  const std::string_view said = trim(log);
  const std::string message = concat(what, said.empty() ? "" : ":\n", said);
  return {code, message, driver_code, std::move(log)};
}

/// A refusal is remembered and another image is tried, so a lack of memory must not pass for one.
inline error failed_load(const error& cause) {
  if (cause.code() == errc::out_of_memory) {
    return cause;
  }
  return {errc::no_suitable_image, "the driver refuses the binary, or would compile it again"};
}

inline error native_link_input() {
  return {errc::no_suitable_image,
          "a native image cannot be compiled or linked. Register its SPIR-V as well."};
}

inline std::string setting_argument(std::uint32_t index, std::string_view kernel) {
  return concat("setting argument ", index, " of the kernel '", printable(kernel), '\'');
}

inline error missing_kernel(std::string_view name, int driver_code) {
  return {errc::unknown_kernel, concat("the program has no kernel '", printable(name), '\''),
          driver_code};
}

} // namespace syclcache
