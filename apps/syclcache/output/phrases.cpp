#include "output/phrases.hpp"

#include "admin/kernel_names.hpp"
#include "config/units.hpp"
#include "os/text.hpp"
#include "output/console.hpp"

#include <ctime>

namespace syclcache::cli {

std::string counted(std::uint64_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) {
    return concat("1 ", noun);
  }
  return plural.empty() ? concat(count, ' ', noun, 's') : concat(count, ' ', plural);
}

std::string entry_count(std::uint64_t count) {
  return counted(count, "entry", "entries");
}

std::string unless_zero(std::uint64_t count, std::string_view what, char separator) {
  return count > 0 ? concat(separator, ' ', count, ' ', what) : "";
}

std::string or_dash(std::string_view text) {
  return std::string(text.empty() ? "-" : text);
}

std::string withheld_entries(std::uint64_t entries) {
  return concat(
      "--no-inputs leaves out ", entry_count(entries),
      " that may hold source or intermediate code. Only finished programs for Intel GPUs, "
      "built without -g, can go without it.");
}

std::string kernel_and_others(const std::string& kernel, std::size_t count) {
  constexpr std::size_t width = 100;
  const std::string name = admin::abbreviate_kernel(admin::demangle_kernel(kernel), width);
  return concat(cut_to(printable(name), width),
                count > 1 && !kernel.empty() ? concat(" and ", count - 1, " more") : "");
}

std::string format_age(os::Time time) {
  const auto age = std::chrono::floor<std::chrono::seconds>(os::now() - time);
  return age.count() < 1 ? "just now" : format_duration(age) + " ago";
}

std::string format_time(os::Time time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm local{};
  ::localtime_r(&seconds, &local);
  char text[64];
  return {text, std::strftime(text, sizeof text, "%F %T %z", &local)};
}

} // namespace syclcache::cli
