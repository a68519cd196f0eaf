#include "cache/salt.hpp"

#include "os/machine.hpp"
#include "os/text.hpp"
#include "source/scanner.hpp"

#include <algorithm>
#include <ctime>

namespace syclcache {
namespace {

constexpr std::string_view salt_prefix = "-D__SYCLCACHE_";
constexpr std::size_t salt_size = salt_prefix.size() + 2 * sizeof(Digest);

std::string salt_of(std::string_view content) {
  return concat(salt_prefix, Digest::of(content).hex());
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [text](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

/// The driver looks up such source by what its front end makes of it, and all other source by its
/// text. It makes an exception of the headers of the language C for Metal.
bool is_preprocessed_first(std::string_view source) {
  constexpr std::string_view directive = "#include";
  source = source.substr(0, source.find('\0'));
  for (auto at = source.find(directive); at != std::string_view::npos;
       at = source.find(directive, at + 1)) {
    if (!source.substr(at + directive.size()).starts_with(" <cm/")) {
      return true;
    }
  }
  return false;
}

/// Whether such a word stands where it may be a directive or an operator, and not in a sentence.
bool may_read_files(std::string_view source) {
  for (const std::string_view word : {"include", "import", "embed", "incbin"}) {
    for (auto at = source.find(word); at != std::string_view::npos;
         at = source.find(word, at + 1)) {
      // These end "#" in its three spellings, a comment, "__has_", a continued line, and "." in
      // assembly.
      const std::string_view before = trim(source.substr(0, at));
      if (!before.empty() &&
          std::string_view("#:=/_\\.").find(before.back()) != std::string_view::npos) {
        return true;
      }
    }
  }
  return false;
}

/// Whether the same text may give other code at the next build.
bool may_vary(const BuildRequest& request) {
  const std::string_view source = request.image->bytes();
  const SourceDependencies found = scan_source(source);
  const auto is_own_header = [](const std::string& name) { return !name.starts_with("cm/"); };
  const auto tells_time = [](std::string_view text) {
    return mentions(text, {"__TIME__", "__TIMESTAMP__"});
  };
  // The scanner gives up at the first thing that it cannot follow.
  return std::ranges::any_of(found.includes, is_own_header) || tells_time(request.options) ||
         (!found.why_untracked.empty() && (tells_time(source) || may_read_files(source)));
}

/// The day that __DATE__ names.
std::string local_day() {
  const std::time_t now = std::time(nullptr);
  std::tm day{};
  ::localtime_r(&now, &day);
  return concat(day.tm_year, ' ', day.tm_yday);
}

} // namespace

std::string salt_for(const BuildRequest& request, const DeviceIdentity& device,
                     std::string_view circumstances) {
  std::string content =
      concat(make_key(request, device).encoded(), device.files.for_request(request), circumstances);
  if (request.image && request.image->format() == ImageFormat::Source &&
      !is_preprocessed_first(request.image->bytes())) {
    if (may_vary(request)) {
      return fresh_salt();
    }
    if (mentions(request.image->bytes(), {"__DATE__"}) || mentions(request.options, {"__DATE__"})) {
      content += local_day();
    }
  }
  return salt_of(content);
}

std::string fresh_salt() {
  return salt_of(concat(os::random_number(), ' ', os::random_number()));
}

std::string with_salt(std::string_view options, std::string_view salt) {
  return concat(salt, salt.empty() ? "" : " ", options);
}

std::string_view without_salt(std::string_view options) {
  return options.starts_with(salt_prefix) ? options.substr(std::min(salt_size + 1, options.size()))
                                          : options;
}

} // namespace syclcache
