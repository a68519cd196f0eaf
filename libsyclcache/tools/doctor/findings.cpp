#include "doctor/findings.hpp"

#include "os/text.hpp"

namespace syclcache::doctor {

std::string count_of(std::uint64_t count, std::string_view noun, std::string_view plural) {
  return count == 1 || plural.empty() ? concat(count, ' ', noun, count == 1 ? "" : "s")
                                      : concat(count, ' ', plural);
}

Finding finding_from_message(std::string_view check, Severity severity, std::string_view message,
                             std::string_view remedy) {
  const bool is_sentence = message.ends_with('.') || message.ends_with('?');
  if (const std::size_t end = message.rfind(". "); is_sentence && end != std::string_view::npos) {
    remedy = message.substr(end + 2);
    message = message.substr(0, end);
  } else if (message.ends_with('.')) {
    message.remove_suffix(1);
  }
  return {check, severity, std::string(message), std::string(remedy)};
}

} // namespace syclcache::doctor
