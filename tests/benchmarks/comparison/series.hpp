#pragma once

#include <climits>
#include <functional>
#include <string>
#include <vector>

namespace syclcache::benchmark {

/// What one contender measured, a sample for each round.
struct Series {
  std::string name;
  std::vector<double> samples;

  /// Between 0, the least, and 1, the greatest.
  double quantile(double fraction) const;
  double median() const { return quantile(0.5); }
};

struct Contender {
  std::string name;
  /// Does the work once, and returns what it cost.
  std::function<double()> measure;
  /// For one that is slow, and too far from the others to need many samples.
  int max_rounds = INT_MAX;
};

/// Measures each in turn, in every round starting with another, so that whatever else the machine
/// is doing falls on all alike.
std::vector<Series> take_turns(int rounds, const std::vector<Contender>& contenders);

/// Round by round, over the rounds that both took part in.
Series ratios(const Series& dividend, const Series& divisor);
Series differences(const Series& minuend, const Series& subtrahend);

} // namespace syclcache::benchmark
