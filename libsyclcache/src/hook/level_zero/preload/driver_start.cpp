#include "hook/level_zero/preload/driver_start.hpp"

#include "hook/level_zero/preload/libc.hpp"

#include <atomic>
#include <climits>

namespace syclcache::level_zero::preload {
namespace {

constinit std::atomic<const hook::DriverStart*> recorded = nullptr;

/// One block holds the structure, then the pointers to the variables, then all the text.
hook::DriverStart* copy_of(char** variables, const char* folder) {
  std::size_t count = 0;
  std::size_t text_size = length_of(folder) + 1;
  for (; variables != nullptr && variables[count] != nullptr; ++count) {
    text_size += length_of(variables[count]) + 1;
  }
  auto* start = static_cast<hook::DriverStart*>(
      ::calloc(1, sizeof(hook::DriverStart) + (count + 1) * sizeof(char*) + text_size));
  if (start == nullptr) {
    return nullptr;
  }
  start->variables = reinterpret_cast<char**>(start + 1);
  char* free_text = reinterpret_cast<char*>(start->variables + count + 1);
  const char* const last_byte = free_text + text_size - 1;
  // Bounded, in case another thread is changing the environment.
  const auto keep = [&](const char* text) {
    char* copy = free_text;
    char* end = copy_text(text != nullptr ? text : "", copy, last_byte);
    free_text = end < last_byte ? end + 1 : end;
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
    if (*copy == nullptr || !same(*copy, *variables)) {
      return false;
    }
  }
  return *copy == nullptr;
}

} // namespace

void record_driver_start() {
  if (const hook::DriverStart* last = recorded;
      last != nullptr && are_equal(last->variables, __environ)) {
    return;
  }
  char folder[PATH_MAX];
  hook::DriverStart* start =
      copy_of(__environ, ::getcwd(folder, sizeof folder) != nullptr ? folder : "");
  while (start != nullptr && !recorded.compare_exchange_weak(start->earlier, start)) {
  }
}

const hook::DriverStart* driver_start() {
  return recorded;
}

} // namespace syclcache::level_zero::preload
