#pragma once

#include "os/bytes.hpp"

#include <initializer_list>
#include <optional>
#include <source_location>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace syclcache::fuzz {

/// Feeds any bytes to a parser, and checks what comes out. It catches only the exceptions that the
/// parser documents, so that any other one is a finding. Each tests/fuzz/NAME.cpp defines one.
struct FuzzTarget {
  using Run = void(std::string_view input);

  FuzzTarget(std::string_view its_name, Run& its_run) : name(its_name), run(&its_run) {
    all().push_back(*this);
  }

  /// Those that are linked into this program.
  static std::vector<FuzzTarget>& all();

  std::string_view name;
  Run* run;
};

/// Aborts unless the invariant holds.
void expect(bool holds, std::string_view invariant,
            std::source_location place = std::source_location::current());

/// The parser's result, or nothing if it refuses its input.
template <class Refusal = FormatError, class Parse>
auto attempt(const Parse& parse) -> std::optional<std::invoke_result_t<Parse>> {
  try {
    return parse();
  } catch (const Refusal& refusal) {
    expect(*refusal.what() != '\0', "a refusal gives a reason");
    return std::nullopt;
  }
}

/// The same for a parser that returns nothing.
template <class Refusal = FormatError, class Parse>
bool accepts(const Parse& parse) {
  return attempt<Refusal>([&parse] { return parse(), true; }).has_value();
}

/// Removes the text up to the next separator, and the separator, from the input and returns it.
std::string_view take_until(std::string_view& input, char separator);

/// For a target with several parsers: the first line of the input names the one that gets the rest.
void dispatch(std::string_view input,
              std::initializer_list<std::pair<std::string_view, FuzzTarget::Run*>> parsers);

bool lies_within(std::string_view part, std::string_view whole);

/// The bytes in all of the strings.
template <class Strings>
std::size_t total_size(const Strings& strings) {
  std::size_t size = 0;
  for (const auto& text : strings) {
    size += text.size();
  }
  return size;
}

} // namespace syclcache::fuzz
