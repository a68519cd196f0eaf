// The program behind scripts/benchmark, which describes its arguments.
#include "chart.hpp"
#include "os/text.hpp"
#include "sections.hpp"
#include "support/files.hpp"
#include "support/skip.hpp"

#include <algorithm>
#include <cstdio>
#include <stdexcept>

void syclcache::test::skip(const std::string& reason) {
  throw std::runtime_error(reason);
}

namespace syclcache::benchmark {
namespace {

struct Section {
  std::string_view name;
  void (*measure)(Report&, const Effort&);
  bool only_if_named = false;
};

constexpr Section sections[] = {
    {"own", measure_own_programs}, {"ahead", measure_ahead},
    {"parts", measure_parts},      {"precompiled", measure_precompiled},
    {"crowd", measure_crowd},      {"links", measure_links},
    {"warm", measure_warm},        {"hit", measure_hit},
    {"calls", measure_calls},      {"cold", measure_cold},
    {"startup", measure_startup},  {"eviction", measure_eviction},
    {"upkeep", measure_upkeep},    {"million", measure_million, true},
};

struct WrongUsage : std::runtime_error {
  using runtime_error::runtime_error;
};

struct Choices {
  Effort effort;
  std::string chart_file;
  std::vector<Section> sections;
};

Choices parse_choices(std::span<char*> arguments) {
  Choices choices;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const std::string_view argument = arguments[index];
    const auto value = [&]() -> std::string {
      if (++index == arguments.size()) {
        throw WrongUsage(concat(argument, " needs a value"));
      }
      return arguments[index];
    };
    const auto* section = std::find_if(std::begin(sections), std::end(sections),
                                       [&](const Section& next) { return next.name == argument; });
    if (section != std::end(sections)) {
      choices.sections.push_back(*section);
    } else if (argument == "--brief") {
      choices.effort.brief = true;
    } else if (argument == "--program") {
      std::string title = value();
      choices.effort.own_programs.emplace_back(std::move(title), value());
    } else if (argument == "--chart") {
      choices.chart_file = value();
    } else if (argument == "--rounds") {
      const std::uint64_t rounds = parse_unsigned(value()).value_or(0);
      if (rounds == 0 || rounds > INT_MAX) {
        throw WrongUsage("--rounds needs a number above 0");
      }
      choices.effort.chosen_rounds = static_cast<int>(rounds);
    } else {
      throw WrongUsage(concat("there is no section or option '", printable(argument), '\''));
    }
  }
  if (choices.sections.empty()) {
    std::copy_if(std::begin(sections), std::end(sections), std::back_inserter(choices.sections),
                 [](const Section& section) { return !section.only_if_named; });
  }
  return choices;
}

/// False if a section could not be measured. The others are measured all the same.
bool measure_all(const Choices& choices) {
  Report report;
  bool complete = true;
  for (const Section& section : choices.sections) {
    std::printf("\n== %s\n", std::string(section.name).c_str());
    try {
      section.measure(report, choices.effort);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "benchmark: not measured: %s\n", error.what());
      complete = false;
    }
  }
  report.print_summary();
  if (complete && !choices.chart_file.empty()) {
    test::write_file(choices.chart_file, draw_chart(report.tables()));
  }
  return complete;
}

} // namespace
} // namespace syclcache::benchmark

int main(int argc, char** argv) {
  using namespace syclcache::benchmark;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    return measure_all(parse_choices({argv + 1, argv + argc})) ? 0 : 1;
  } catch (const WrongUsage& error) {
    std::fprintf(stderr, "benchmark: %s. See scripts/benchmark --help.\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "benchmark: %s\n", error.what());
    return 1;
  }
}
