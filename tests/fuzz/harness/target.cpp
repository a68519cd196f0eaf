#include "fuzz/harness/target.hpp"

#include "os/text.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace syclcache::fuzz {

std::vector<FuzzTarget>& FuzzTarget::all() {
  static std::vector<FuzzTarget> targets;
  return targets;
}

void expect(bool holds, std::string_view invariant, std::source_location place) {
  if (!holds) {
    std::fputs(concat(place.file_name(), ':', place.line(), ": broken invariant: ", invariant, '\n')
                   .c_str(),
               stderr);
    std::abort();
  }
}

std::string_view take_until(std::string_view& input, char separator) {
  const std::string_view part = input.substr(0, input.find(separator));
  input.remove_prefix(std::min(part.size() + 1, input.size()));
  return part;
}

void dispatch(std::string_view input,
              std::initializer_list<std::pair<std::string_view, FuzzTarget::Run*>> parsers) {
  const std::string_view wanted = take_until(input, '\n');
  for (const auto& [name, run] : parsers) {
    if (name == wanted) {
      run(input);
    }
  }
}

bool lies_within(std::string_view part, std::string_view whole) {
  return part.empty() ||
         (part.data() >= whole.data() && part.data() + part.size() <= whole.data() + whole.size());
}

} // namespace syclcache::fuzz
