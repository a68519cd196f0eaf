// The input is OpenCL C.
#include "fuzz/harness/target.hpp"
#include "os/text.hpp"
#include "source/translation_unit.hpp"
#include "source/untrackable.hpp"

#include <algorithm>

namespace syclcache::fuzz {
namespace {

bool same_dependencies(const SourceDependencies& one, const SourceDependencies& other) {
  return one.includes == other.includes && one.why_untracked == other.why_untracked;
}

/// A compiler sees no difference. The source must have no backslash of its own.
std::string with_every_line_continued(std::string_view source) {
  std::string continued;
  for (const char next : source) {
    continued += next;
    continued += "\\ \r\n";
  }
  return continued;
}

bool is_accepted(std::string_view source) {
  const IncludeOptions options = parse_include_options("-DGIVEN=2");
  TranslationUnit unit(options);
  unit.add(Image::borrowing(ImageFormat::Source, source), "the source", true);
  return attempt<Untrackable>([&] {
           unit.compute_names();
           unit.check({}, {});
           return true;
         })
      .has_value();
}

void fuzz_includes(std::string_view input) {
  is_accepted(input);
  expect(!is_accepted(concat("__TIME__\n", input)), "no text excuses a use of the time before it");
  // With a trigraph, the lists hold what two readings find.
  if (input.find("??") != std::string_view::npos) {
    return;
  }
  const SourceDependencies found = scan_source(input);
  expect(total_size(found.includes) <= input.size(), "names are no longer than the source");
  for (const std::string& name : found.includes) {
    expect(name.find_first_of("\r\n") == std::string::npos, "a header's name is on one line");
  }
  if (!found.why_untracked.empty()) {
    return;
  }
  if (input.find('\\') == std::string_view::npos) {
    expect(same_dependencies(found, scan_source(with_every_line_continued(input))),
           "continued lines hide nothing");
  }
  // The two line ends stop a continued line, and the rest closes a comment if one is open.
  const SourceDependencies longer = scan_source(concat(input, " \n \n/* */\n#include <last>\n"));
  if (longer.why_untracked.empty()) {
    expect(!longer.includes.empty() && longer.includes.back() == "last",
           "no text hides a directive that follows it");
    expect(std::equal(found.includes.begin(), found.includes.end(), longer.includes.begin(),
                      longer.includes.end() - 1),
           "more text changes nothing that was found before it");
  }
}

const FuzzTarget includes_target("includes", fuzz_includes);

} // namespace
} // namespace syclcache::fuzz
