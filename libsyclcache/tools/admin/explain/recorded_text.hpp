#pragma once

#include "key/request.hpp"

#include <map>
#include <span>

namespace syclcache::admin {

/// Reads the source and the headers that entries have recorded. It reads each entry once, and stops
/// reading when it holds 128 MiB.
class RecordedTexts {
public:
  /// The roots must outlive it.
  explicit RecordedTexts(std::span<const std::string> roots) : roots_(roots) {}

  /// Returns null if no root has the entry with its inputs, or if they are too large or damaged.
  const BuildRequest* request_of(const Digest& key);

  /// Returns the text that a field of the entry's key stands for, such as "input.0.header./a.h".
  std::optional<std::string_view> text_of(const Digest& key, std::string_view field);

private:
  std::optional<BuildRequest> read(const std::string& root, const Digest& key);

  std::span<const std::string> roots_;
  std::map<Digest, std::optional<BuildRequest>> requests_;
  std::uint64_t total_size_ = 0;
};

} // namespace syclcache::admin
