#pragma once

#include "admin/explain/differences.hpp"
#include "key/request.hpp"

#include <map>
#include <span>

// This header finds, for each miss, the entry that the user most likely expected to hit.
namespace syclcache::admin {

/// RecordedTexts reads the sources and the headers that entries have recorded. It reads each entry
/// once, and stops reading when it holds 128 MiB.
class RecordedTexts {
public:
  /// The roots must outlive this object.
  explicit RecordedTexts(std::span<const std::string> roots) : roots_(roots) {}

  /// Returns the entry's recorded request. Returns null if no root has the entry with its inputs,
  /// or if they are too large or damaged.
  const BuildRequest* request_of(const Digest& key);

  /// Returns the text that a field of the entry's key stands for, such as "input.0.header./a.h".
  std::optional<std::string_view> text_of(const Digest& key, std::string_view field);

private:
  std::optional<BuildRequest> read(const std::string& root, const Digest& key);

  std::span<const std::string> roots_;
  std::map<Digest, std::optional<BuildRequest>> requests_;
  std::uint64_t total_size_ = 0;
};

/// NearestEntry is an entry that resembles a miss, with the differences between their keys.
struct NearestEntry {
  std::string root;
  Digest key;
  EntrySummary summary;
  std::vector<Difference> differences;
  /// This is the score that distance_of() gives the differences.
  unsigned distance = 0;
};

/// NearestEntries has a few entries for each miss, the nearest first.
using NearestEntries = std::vector<std::vector<NearestEntry>>;

/// Finds the most similar of the entries that were made before each miss: those with the same
/// images, and those of a program of the same name with a kernel of the same name. It reads each
/// entry's header once, and adds what cannot be read to `errors`.
NearestEntries find_nearest(std::span<const Miss> misses, std::span<const std::string> roots,
                            std::vector<std::string>& errors);

/// Does the same among only the entries that these misses have made, whatever the cache's size.
NearestEntries find_nearest_among_own(std::span<const Miss> misses, const std::string& root);

/// CodeMatcher tells an earlier version of a miss's code from other code that only has a kernel of
/// the same name, in a program of the same name. Both names say little: think of `python3` or
/// `a.out`.
class CodeMatcher {
public:
  explicit CodeMatcher(RecordedTexts& texts) : texts_(texts) {}

  /// Returns whether the entry holds the miss's code or an earlier version of it. `earlier` is the
  /// miss that made the entry, or null if that is no longer known.
  bool are_related(const Miss& miss, const NearestEntry& entry, const Miss* earlier);

private:
  /// Returns the sorted hashes of the pairs of neighbouring tokens in an entry's source, or none if
  /// the source cannot be had.
  const std::vector<std::size_t>& token_pairs_of(const Digest& key);

  RecordedTexts& texts_;
  std::map<Digest, std::vector<std::size_t>> token_pairs_;
};

} // namespace syclcache::admin
