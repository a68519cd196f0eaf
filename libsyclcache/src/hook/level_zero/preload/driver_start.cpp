#include "hook/level_zero/preload/driver_start.hpp"

#include <atomic>
#include <climits>
#include <cstdlib>
#include <cstring>

#include <unistd.h>

namespace syclcache::level_zero::preload {
namespace {

constinit std::atomic<const hook::DriverStart*> recorded = nullptr;

/// One block holds the structure, then the pointers to the variables, then all the text.
hook::DriverStart* copy_of(char** variables, const char* folder) {
  std::size_t count = 0;
  std::size_t text_size = std::strlen(folder) + 1;
  for (; variables != nullptr && variables[count] != nullptr; ++count) {
    text_size += std::strlen(variables[count]) + 1;
  }
  auto* start = static_cast<hook::DriverStart*>(
      std::calloc(1, sizeof(hook::DriverStart) + (count + 1) * sizeof(char*) + text_size));
  if (start == nullptr) {
    return nullptr;
  }
  start->variables = reinterpret_cast<char**>(start + 1);
  char* free_text = reinterpret_cast<char*>(start->variables + count + 1);
  const char* const last_byte = free_text + text_size - 1;
  // Bounded, in case another thread is changing the environment.
  const auto keep = [&](const char* text) {
    char* copy = free_text;
    const std::size_t length = text != nullptr ? ::strnlen(text, last_byte - copy) : 0;
    std::memcpy(copy, length != 0 ? text : "", length);
    free_text += copy + length < last_byte ? length + 1 : length;
    return copy;
  };
  start->working_folder = keep(folder);
  for (std::size_t index = 0; index < count; ++index) {
    start->variables[index] = keep(variables[index]);
  }
  return start;
}

bool are_equal(char** copy, char** variables) {
  for (; variables != nullptr && *variables != nullptr; ++copy, ++variables) {
    if (*copy == nullptr || std::strcmp(*copy, *variables) != 0) {
      return false;
    }
  }
  return *copy == nullptr;
}

} // namespace

void record_driver_start() {
  if (const hook::DriverStart* last = recorded;
      last != nullptr && are_equal(last->variables, environ)) {
    return;
  }
  char folder[PATH_MAX];
  hook::DriverStart* start =
      copy_of(environ, ::getcwd(folder, sizeof folder) != nullptr ? folder : "");
  while (start != nullptr && !recorded.compare_exchange_weak(start->earlier, start)) {
  }
}

const hook::DriverStart* driver_start() {
  return recorded;
}

} // namespace syclcache::level_zero::preload
