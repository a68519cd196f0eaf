#pragma once

#include "report.hpp"

#include <optional>

namespace syclcache::benchmark {

struct Effort {
  /// Too little work for figures, but enough to show that each section runs.
  bool brief = false;
  /// In place of each section's own number.
  std::optional<int> chosen_rounds;
  /// These are the titles and the paths of the user's own programs.
  std::vector<std::pair<std::string, std::string>> own_programs;

  int rounds(int usual) const { return chosen_rounds.value_or(brief ? 1 : usual); }
  int size(int usual, int when_brief) const { return brief ? when_brief : usual; }
};

// Each has a file of its name, and a line in main.cpp.
void measure_own_programs(Report& report, const Effort& effort);
void measure_ahead(Report& report, const Effort& effort);
void measure_parts(Report& report, const Effort& effort);
void measure_precompiled(Report& report, const Effort& effort);
void measure_crowd(Report& report, const Effort& effort);
void measure_links(Report& report, const Effort& effort);
void measure_warm(Report& report, const Effort& effort);
void measure_hit(Report& report, const Effort& effort);
void measure_calls(Report& report, const Effort& effort);
void measure_cold(Report& report, const Effort& effort);
void measure_startup(Report& report, const Effort& effort);
void measure_eviction(Report& report, const Effort& effort);
void measure_upkeep(Report& report, const Effort& effort);
void measure_million(Report& report, const Effort& effort);

} // namespace syclcache::benchmark
