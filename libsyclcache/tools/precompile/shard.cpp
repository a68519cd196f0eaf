#include "precompile/shard.hpp"

#include "config/units.hpp"
#include "os/text.hpp"
#include "precompile/jobs.hpp"

#include <map>
#include <queue>

namespace syclcache {
namespace {

/// A request for one target. It holds both APIs, since they may share a compilation. Pieces are
/// dealt out in the order of these members.
struct SharedPiece {
  /// Last, so that a machine's devices have no effect on the split for named targets.
  bool is_for_devices;
  /// Negated, so that the largest is first.
  std::int64_t effort;
  Digest request;
  std::string_view target;

  auto operator<=>(const SharedPiece&) const = default;
};

SharedPiece piece_of(const Demand& demand) {
  const bool is_for_devices = demand.destination->device_index.has_value();
  return {is_for_devices, -static_cast<std::int64_t>(effort_of(demand.request)),
          digest_of(demand.request), is_for_devices ? "" : demand.destination->target->name};
}

} // namespace

WorkShare parse_share(std::string_view text) {
  const std::size_t slash = text.find('/');
  const WorkShare share{parse_unsigned(text.substr(0, slash)).value_or(0),
                        parse_unsigned(text.substr(slash + 1)).value_or(0)};
  if (slash == std::string_view::npos || share.number == 0 || share.number > share.count) {
    throw InvalidValue(concat("'", text, "' is not I/N with I from 1 to N, such as 2/8."));
  }
  return share;
}

void keep_share(std::vector<Demand>& demands, const WorkShare& share) {
  std::map<SharedPiece, std::uint64_t> owners;
  for (const Demand& demand : demands) {
    owners.try_emplace(piece_of(demand));
  }

  // Each piece goes to the share that has least so far.
  using Load = std::pair<std::int64_t, std::uint64_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  while (loads.size() < std::min<std::uint64_t>(share.count, owners.size())) {
    loads.emplace(0, loads.size() + 1);
  }
  for (auto& [piece, owner] : owners) {
    const auto [load, number] = loads.top();
    loads.pop();
    loads.emplace(load - piece.effort, number);
    owner = number;
  }
  std::erase_if(demands,
                [&](const Demand& demand) { return owners.at(piece_of(demand)) != share.number; });
}

} // namespace syclcache
