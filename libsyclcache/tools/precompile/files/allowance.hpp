#pragma once

#include "precompile/files/found_image.hpp"

#include <cstdint>

namespace syclcache {

/// Keeps the time and the memory that a file costs in proportion to its size. Past a limit, the
/// functions throw InvalidValue.
class Allowance {
public:
  /// Each file that is read from, counted once, earns its share.
  void add_file(std::uint64_t size) { file_size_ += size; }

  /// For bytes of names, options and properties that are about to be kept.
  void spend(std::uint64_t bytes);

  void spend_on(const FoundImage& image);

private:
  std::uint64_t share() const;

  std::uint64_t file_size_ = 0;
  std::uint64_t described_ = 0;
  std::uint64_t images_ = 0;
  std::uint64_t stored_ = 0;
  std::uint64_t decompressed_ = 0;
};

} // namespace syclcache
