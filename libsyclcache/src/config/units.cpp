#include "config/units.hpp"

#include "os/text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

namespace syclcache {
namespace {

struct UnitOfMeasure {
  /// This spelling is printed. It is empty for a unit that is only parsed.
  std::string_view symbol;
  /// These spellings are accepted. They are in lower case, and separated by spaces.
  std::string_view spellings;
  std::uint64_t factor;
};

// In rising order, the printed ones first.
constexpr UnitOfMeasure size_units[] = {
    {"B", "b byte bytes", 1},        {"KiB", "k ki kib", 1ULL << 10},
    {"MiB", "m mi mib", 1ULL << 20}, {"GiB", "g gi gib", 1ULL << 30},
    {"TiB", "t ti tib", 1ULL << 40}, {"", "kb", 1'000},
    {"", "mb", 1'000'000},           {"", "gb", 1'000'000'000},
    {"", "tb", 1'000'000'000'000},
};

constexpr std::uint64_t second = 1'000'000'000;
constexpr UnitOfMeasure duration_units[] = {
    {"ms", "ms", second / 1000},
    {"s", "s sec secs second seconds", second},
    {"min", "m min mins minute minutes", 60 * second},
    {"h", "h hr hrs hour hours", 3600 * second},
    {"d", "d day days", 86'400 * second},
    {"", "w week weeks", 604'800 * second},
};

/// Parses a number and a unit into bytes or nanoseconds. The result fits a signed 64-bit integer.
std::optional<std::uint64_t> parse_quantity(std::string_view text,
                                            std::span<const UnitOfMeasure> units) {
  text = trim(text);
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  const std::string spelling = to_lower(trim(text.substr(digits.size())));
  double number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc{} || end != digits.data() + digits.size()) {
    return std::nullopt;
  }
  for (const UnitOfMeasure& unit : units) {
    const std::vector<std::string> spellings = split(unit.spellings, " ");
    const bool matches = spelling.empty()
                             ? unit.factor == 1 || number == 0
                             : std::count(spellings.begin(), spellings.end(), spelling) > 0;
    if (matches) {
      const double value = number * static_cast<double>(unit.factor);
      // "1.5" with no unit is a forgotten unit, not a byte and a half.
      const bool whole = unit.factor > 1 || value == std::floor(value);
      return whole && value < 9e18 ? std::optional(rounded(std::ceil(value))) : std::nullopt;
    }
  }
  return std::nullopt;
}

std::string format_quantity(std::uint64_t value, std::span<const UnitOfMeasure> units) {
  const UnitOfMeasure* unit = &units.front();
  for (const UnitOfMeasure& larger : units) {
    if (!larger.symbol.empty() && value >= larger.factor) {
      unit = &larger;
    }
  }
  const auto tenths = rounded(static_cast<double>(value) * 10 / static_cast<double>(unit->factor));
  if (tenths >= 1000 || tenths % 10 == 0) {
    return concat((tenths + 5) / 10, ' ', unit->symbol);
  }
  return concat(tenths / 10, '.', tenths % 10, ' ', unit->symbol);
}

} // namespace

std::uint64_t parse_size(std::string_view text) {
  if (const auto size = parse_quantity(text, size_units)) {
    return *size;
  }
  throw InvalidValue(concat('\'', text,
                            "' is not a size. Give bytes, or a number and one of K, M, G, T (or "
                            "KiB...; powers of 1024) or kB, MB, GB, TB, such as 500M or 8GiB."));
}

os::Duration parse_duration(std::string_view text) {
  // Elsewhere "3M" is three months. As minutes, it would have `prune` empty the cache.
  const bool ambiguous = trim(text).ends_with('M');
  if (const auto nanoseconds = parse_quantity(text, duration_units); nanoseconds && !ambiguous) {
    return os::Duration(*nanoseconds);
  }
  throw InvalidValue(concat('\'', text,
                            "' is not a duration. Give a number and one of ms, s, m (minutes), h, "
                            "d or w, such as 12h or 30d."));
}

std::string format_size(std::uint64_t bytes) {
  return format_quantity(bytes, size_units);
}

std::string format_duration(os::Duration duration) {
  return format_quantity(std::max(duration, os::Duration::zero()).count(), duration_units);
}

long long rounded(double value) {
  return static_cast<long long>(std::floor(value + 0.5));
}

} // namespace syclcache
