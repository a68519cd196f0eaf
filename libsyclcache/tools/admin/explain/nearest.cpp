#include "admin/explain/nearest.hpp"

#include "admin/own_store.hpp"
#include "os/log.hpp"
#include "os/text.hpp"
#include "store/entry.hpp"
#include "store/layout.hpp"
#include "store/trust.hpp"

#include <algorithm>
#include <cctype>
#include <iterator>
#include <map>
#include <mutex>
#include <set>

namespace syclcache::admin {
namespace {

constexpr std::uint64_t max_total_text_size = std::uint64_t{128} << 20;
/// This is the size as stored. Source is about five times as large once it is decompressed.
constexpr std::uint64_t max_stored_inputs_size = std::uint64_t{8} << 20;

std::optional<std::string_view> text_in(const BuildRequest& request, std::string_view field) {
  if (field == key_field::image && request.image &&
      request.image->format() == ImageFormat::Source) {
    return request.image->bytes();
  }
  for (const Header& header : request.headers) {
    if (field == concat(key_field::header_prefix, header.name)) {
      return header.text.bytes();
    }
  }
  for (std::size_t index = 0; index < request.inputs.size(); ++index) {
    if (const std::string prefix = concat(key_field::input_prefix, index, '.');
        field.starts_with(prefix)) {
      return text_in(request.inputs[index], field.substr(prefix.size()));
    }
  }
  return std::nullopt;
}

/// The nearest may turn out to be unrelated code, so this many are kept for each miss.
constexpr std::size_t max_candidates = 32;

/// Returns texts of which a miss and an entry must share one in order to be compared at all.
std::vector<std::string> index_terms(const Fields& key, const std::string& program,
                                     std::span<const std::string> kernels) {
  std::vector<std::string> terms;
  std::string images;
  for (const Field& field : key) {
    if (own_name(field.name) == key_field::image) {
      images += field.value + '\n';
    } else if (field.name.starts_with(key_field::custom_prefix)) {
      // Of a caller's own compiler we do not know which field is the code.
      terms.push_back(concat(field.name, '\n', field.value));
    }
  }
  if (!images.empty()) {
    terms.push_back("images\n" + images);
  }
  for (const std::string& kernel : kernels) {
    terms.push_back(concat("kernel\n", program, '\n', kernel));
  }
  return terms;
}

bool is_of(Operation operation, const Fields& key) {
  return value_of(key, key_field::operation) == name_of(operation);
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
        for (std::string& term : index_terms(miss.key_fields, miss.program, miss.kernels)) {
          by_term_[std::move(term)].push_back(index);
        }
      }
    }
  }

  bool is_needed() const { return !by_term_.empty(); }

  /// Compares the entry with the misses. It may be called from any thread.
  void consider(const std::string& root, const Digest& key, const EntrySummary& entry) {
    std::set<std::size_t> related;
    for (const std::string& term :
         index_terms(entry.key_fields, entry.details.program, entry.details.kernels)) {
      if (const auto found = by_term_.find(term); found != by_term_.end()) {
        related.insert(found->second.begin(), found->second.end());
      }
    }
    for (const std::size_t index : related) {
      // This leaves out the entry that the miss itself has made, and the compiles of its inputs.
      if (entry.details.created < misses_[index].time &&
          (!is_of(Operation::Link, misses_[index].key_fields) ||
           !is_of(Operation::Compile, entry.key_fields))) {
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

  NearestEntries take() { return std::move(nearest_); }

private:
  std::span<const Miss> misses_;
  std::map<std::string, std::vector<std::size_t>> by_term_;
  std::mutex mutex_;
  NearestEntries nearest_;
};

/// The start of a large source is enough to recognise it by.
constexpr std::size_t max_compared_size = std::size_t{256} << 10;

bool is_part_of_name(char next) {
  return std::isalnum(static_cast<unsigned char>(next)) != 0 || next == '_';
}

/// Only names and numbers count as tokens, since all code has the same punctuation.
void add_token_pairs(const BuildRequest& request, std::vector<std::size_t>& pairs) {
  if (request.image && request.image->format() == ImageFormat::Source) {
    const std::string_view text = request.image->bytes().substr(0, max_compared_size);
    std::size_t previous = 0;
    for (auto end = text.begin(); end != text.end();) {
      const auto start = std::find_if(end, text.end(), is_part_of_name);
      end = std::find_if_not(start, text.end(), is_part_of_name);
      const std::size_t token = std::hash<std::string_view>()({start, end});
      pairs.push_back((previous * 31) + token);
      previous = token;
    }
  }
  for (const BuildRequest& input : request.inputs) {
    add_token_pairs(input, pairs);
  }
}

/// Returns whether the two have half of their pairs in common, on average.
bool are_alike(const std::vector<std::size_t>& one, const std::vector<std::size_t>& other) {
  std::vector<std::size_t> shared;
  std::ranges::set_intersection(one, other, std::back_inserter(shared));
  return 4 * shared.size() >= one.size() + other.size();
}

/// Judges code that cannot be read as text. One kernel in common is not enough where the programs
/// are known to be different files, as DPC++ names the first kernel of every `main` alike.
bool have_same_kernels(const Miss& miss, const EntryDetails& entry, const Miss* earlier) {
  const auto shared = static_cast<std::size_t>(
      std::ranges::count_if(miss.kernels, [&entry](const std::string& kernel) {
        return std::ranges::find(entry.kernels, kernel) != entry.kernels.end();
      }));
  const bool is_other_file = earlier != nullptr && !earlier->executable.empty() &&
                             !miss.executable.empty() && earlier->executable != miss.executable;
  return 2 * shared >= std::min(miss.kernels.size(), entry.kernels.size()) &&
         (!is_other_file || shared > 1);
}

} // namespace

std::optional<BuildRequest> RecordedTexts::read(const std::string& root, const Digest& key) try {
  const auto file = os::File::open(entry_path(root, key), os::Links::Refuse);
  if (!file) {
    return std::nullopt;
  }
  const std::uint64_t size = file->status().size;
  const std::uint64_t stored_size = read_entry_summary(*file, size, key).inputs_size;
  if (stored_size == 0 || stored_size > max_stored_inputs_size) {
    return std::nullopt;
  }
  const std::string recorded = read_recorded_inputs(*file, size, key);
  total_size_ += recorded.size();
  return parse_recorded_request(recorded);
} catch (const std::runtime_error& error) {
  log::debug("the inputs of ", key.hex(), " cannot be read: ", error.what());
  return std::nullopt;
}

const BuildRequest* RecordedTexts::request_of(const Digest& key) {
  const auto [place, is_new] = requests_.try_emplace(key);
  std::optional<BuildRequest>& request = place->second;
  for (const std::string& root : roots_) {
    if (is_new && !request && total_size_ < max_total_text_size) {
      request = read(root, key);
    }
  }
  return request ? &*request : nullptr;
}

std::optional<std::string_view> RecordedTexts::text_of(const Digest& key, std::string_view field) {
  const BuildRequest* request = request_of(key);
  return request != nullptr ? text_in(*request, field) : std::nullopt;
}

NearestEntries find_nearest(std::span<const Miss> misses, std::span<const std::string> roots,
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

NearestEntries find_nearest_among_own(std::span<const Miss> misses, const std::string& root) {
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

const std::vector<std::size_t>& CodeMatcher::token_pairs_of(const Digest& key) {
  const auto [place, is_new] = token_pairs_.try_emplace(key);
  std::vector<std::size_t>& pairs = place->second;
  if (const BuildRequest* request = is_new ? texts_.request_of(key) : nullptr) {
    add_token_pairs(*request, pairs);
    std::ranges::sort(pairs);
    pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
  }
  return pairs;
}

bool CodeMatcher::are_related(const Miss& miss, const NearestEntry& entry, const Miss* earlier) {
  bool has_other_code = false;
  bool has_other_source = false;
  for (const Difference& difference : entry.differences) {
    if (own_name(difference.field) == key_field::image) {
      has_other_code = true;
      has_other_source |= is_text(difference.was) || is_text(difference.now);
    }
  }
  if (has_other_source && miss.key) {
    const std::vector<std::size_t>& now = token_pairs_of(*miss.key);
    if (const std::vector<std::size_t>& was = token_pairs_of(entry.key);
        !was.empty() && !now.empty()) {
      return are_alike(was, now);
    }
  }
  return !has_other_code || have_same_kernels(miss, entry.summary.details, earlier);
}

} // namespace syclcache::admin
