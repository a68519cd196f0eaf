#include "admin/explain/nearest.hpp"

#include "admin/walk.hpp"
#include "os/text.hpp"
#include "store/trust.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

namespace syclcache::admin {
namespace {

/// The nearest may turn out to be unrelated code, so this many are kept for each miss.
constexpr std::size_t max_candidates = 32;

/// Texts of which a miss and an entry must share one in order to be compared at all.
std::vector<std::string> kinship_marks(const Fields& key, const std::string& program,
                                       std::span<const std::string> kernels) {
  std::vector<std::string> marks;
  std::string images;
  for (const Field& field : key) {
    if (own_name(field.name) == key_field::image) {
      images += field.value + '\n';
    } else if (field.name.starts_with(key_field::custom_prefix)) {
      // Of a caller's own compiler we do not know which field is the code.
      marks.push_back(concat(field.name, '\n', field.value));
    }
  }
  if (!images.empty()) {
    marks.push_back("images\n" + images);
  }
  for (const std::string& kernel : kernels) {
    marks.push_back(concat("kernel\n", program, '\n', kernel));
  }
  return marks;
}

/// Of two that are equally far, the later entry is what the user remembers.
bool is_nearer(const NearestEntry& one, const NearestEntry& other) {
  return std::tuple(one.distance, other.summary.details.created, one.key) <
         std::tuple(other.distance, one.summary.details.created, other.key);
}

class NearestSearch {
public:
  explicit NearestSearch(std::span<const Miss> misses) : misses_(misses), nearest_(misses.size()) {
    for (std::size_t index = 0; index < misses.size(); ++index) {
      const Miss& miss = misses[index];
      if (!miss.key_fields.empty()) {
        for (std::string& mark : kinship_marks(miss.key_fields, miss.program, miss.kernels)) {
          by_mark_[std::move(mark)].push_back(index);
        }
      }
    }
  }

  bool is_needed() const { return !by_mark_.empty(); }

  /// From any thread.
  void consider(const std::string& root, const Digest& key, const EntrySummary& entry) {
    std::set<std::size_t> related;
    for (const std::string& mark :
         kinship_marks(entry.key_fields, entry.details.program, entry.details.kernels)) {
      if (const auto found = by_mark_.find(mark); found != by_mark_.end()) {
        related.insert(found->second.begin(), found->second.end());
      }
    }
    for (const std::size_t index : related) {
      // This leaves out the entry that the miss itself has made.
      if (entry.details.created < misses_[index].time) {
        NearestEntry candidate{root, key, entry, find_differences(misses_[index], entry)};
        candidate.distance = distance_of(misses_[index], candidate.differences);
        const std::lock_guard lock(mutex_);
        std::vector<NearestEntry>& best = nearest_[index];
        const auto place = std::ranges::upper_bound(best, candidate, is_nearer);
        best.insert(place, std::move(candidate));
        if (best.size() > max_candidates) {
          best.pop_back();
        }
      }
    }
  }

  Candidates take() { return std::move(nearest_); }

private:
  std::span<const Miss> misses_;
  std::map<std::string, std::vector<std::size_t>> by_mark_;
  std::mutex mutex_;
  Candidates nearest_;
};

} // namespace

Candidates find_nearest(std::span<const Miss> misses, std::span<const std::string> roots,
                        std::vector<std::string>& errors) {
  NearestSearch search(misses);
  for (const std::string& root : search.is_needed() ? roots : std::span<const std::string>()) {
    const auto visit = [&](unsigned, const std::optional<Shard>& shard) {
      for (const StoredEntry& entry : shard ? shard->entries : std::span<const StoredEntry>()) {
        if (const auto described = describe_entry(root, entry); described && described->summary) {
          search.consider(root, entry.key, *described->summary);
        }
      }
    };
    try {
      if (const auto tree = open_for_maintenance(root)) {
        const std::vector<std::string> failures = walk_shards(*tree, visit);
        errors.insert(errors.end(), failures.begin(), failures.end());
      }
    } catch (const UnusableRoot& error) {
      errors.emplace_back(error.what());
    }
  }
  return search.take();
}

Candidates find_nearest_among_own(std::span<const Miss> misses, const std::string& root) {
  NearestSearch search(misses);
  std::set<Digest> seen;
  for (const Miss& miss : misses) {
    if (miss.key && seen.insert(*miss.key).second) {
      if (const auto described = describe_entry(root, {*miss.key});
          described && described->summary) {
        search.consider(root, *miss.key, *described->summary);
      }
    }
  }
  return search.take();
}

} // namespace syclcache::admin
