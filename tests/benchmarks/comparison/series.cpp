#include "series.hpp"

#include <algorithm>
#include <cmath>

namespace syclcache::benchmark {
namespace {

Series paired(const Series& one, const Series& other, double (*combine)(double, double)) {
  Series result{one.name};
  for (std::size_t round = 0; round < std::min(one.samples.size(), other.samples.size()); ++round) {
    result.samples.push_back(combine(one.samples[round], other.samples[round]));
  }
  return result;
}

} // namespace

double Series::quantile(double fraction) const {
  std::vector<double> sorted = samples;
  std::sort(sorted.begin(), sorted.end());
  const double place = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted.at(below), sorted[std::min(below + 1, sorted.size() - 1)],
                   place - static_cast<double>(below));
}

std::vector<Series> take_turns(int rounds, const std::vector<Contender>& contenders) {
  std::vector<Series> results;
  results.reserve(contenders.size());
  for (const Contender& contender : contenders) {
    results.push_back({contender.name});
  }
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
      const std::size_t index = (round + turn) % contenders.size();
      if (round < contenders[index].max_rounds) {
        results[index].samples.push_back(contenders[index].measure());
      }
    }
  }
  return results;
}

Series ratios(const Series& dividend, const Series& divisor) {
  return paired(dividend, divisor, [](double one, double other) { return one / other; });
}

Series differences(const Series& minuend, const Series& subtrahend) {
  return paired(minuend, subtrahend, [](double one, double other) { return one - other; });
}

} // namespace syclcache::benchmark
