#pragma once

#include "store/tree.hpp"
#include "store/work_file.hpp"

namespace syclcache {

enum class Publication {
  Stored,
  /// Someone else was first. Both results are equally good.
  AlreadyThere,
  /// It alone would exceed the limit, so nothing was written and nothing was evicted for it.
  TooLarge,
};

struct PublishResult {
  Publication publication;
  std::uint64_t evictions = 0;
};

enum class Existing { Keep, Replace };

/// Whether an entry of this size is within the limit when it is alone. 0 is no limit.
bool fits_alone(std::uint64_t size, std::uint64_t max_size);

/// An entry that is being written under a temporary name. Unless published, it leaves nothing.
class Draft {
public:
  /// The tree must outlive it.
  Draft(const Tree& tree, const Digest& key);

  void append(std::string_view bytes);

  /// Puts it in place, and keeps the store within `max_size`. Call it once. `is_unused` is for an
  /// entry that no program here has built or used.
  PublishResult publish(Existing existing, std::uint64_t max_size, bool is_unused = false);

private:
  const Tree& tree_;
  Digest key_;
  std::uint64_t size_ = 0;
  std::optional<WorkFile> temporary_;
};

/// Puts an encoded entry in place, whole or not at all, and keeps the store within `max_size`
/// (0 is no limit).
PublishResult publish(const Tree& tree, const Digest& key, std::string_view entry,
                      Existing existing, std::uint64_t max_size, bool is_unused = false);

} // namespace syclcache
