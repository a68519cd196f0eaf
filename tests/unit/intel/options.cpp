#include "intel/options.hpp"
#include "support/catch.hpp"

#include <algorithm>

namespace syclcache::test {

TEST_CASE("no two rows of the table of options share a spelling, or a meaning for one API") {
  for (const OptionRow& row : option_table::rows) {
    CAPTURE(row.spelling);
    CHECK(std::ranges::count(option_table::rows, row.spelling, &OptionRow::spelling) == 1);
    for (const Api api : {Api::OpenCl, Api::LevelZero}) {
      if (row.meaning != BuildOption::Unnamed && row.is_for(api)) {
        CHECK(option_spelling(row.meaning, api) == row.spelling);
      }
    }
    if (row.has_any(option_table::InternalInBuild | option_table::InternalInLink)) {
      CHECK(internal_spelling(row).starts_with("-cl-intel-"));
    }
  }
}

TEST_CASE("a link on Level Zero keeps a program's flags, and keeps the library's apart") {
  using Flags = std::vector<std::string>;
  BuildRequest link{.operation = Operation::Link,
                    .inputs = {{.options = " -ze-opt-level=2"}, {.options = " -g"}}};
  CHECK(level_zero_input_flags(link) == Flags{" -ze-opt-level=2", " -g"});
  link.inputs[1].options = "-g";
  CHECK(level_zero_input_flags(link) == Flags{" -ze-opt-level=2 ", " -g "});
  key_joined_options(link);
  CHECK(level_zero_input_flags(link) == Flags{" -ze-opt-level=2", "-g"});
  link = {.operation = Operation::Link, .options = "-w", .inputs = {{}, {.options = "-g"}}};
  CHECK(level_zero_input_flags(link) == Flags{" -w ", " -g -w "});
}

} // namespace syclcache::test
