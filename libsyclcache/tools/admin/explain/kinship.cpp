#include "admin/explain/kinship.hpp"

#include "os/text.hpp"

#include <algorithm>
#include <cctype>
#include <iterator>

namespace syclcache::admin {
namespace {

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

/// Whether the two have half of their pairs in common, on average.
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

const std::vector<std::size_t>& Kinship::token_pairs_of(const Digest& key) {
  const auto [place, is_new] = token_pairs_.try_emplace(key);
  std::vector<std::size_t>& pairs = place->second;
  if (const BuildRequest* request = is_new ? texts_.request_of(key) : nullptr) {
    add_token_pairs(*request, pairs);
    std::ranges::sort(pairs);
    pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
  }
  return pairs;
}

bool Kinship::are_related(const Miss& miss, const NearestEntry& entry, const Miss* earlier) {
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
