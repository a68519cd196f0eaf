#pragma once

#include "key/digest.hpp"
#include "os/file.hpp"

#include <optional>
#include <span>
#include <string>

namespace syclcache {
class EntryCheck;
}

namespace syclcache::transfer {

enum class Inputs {
  Keep,
  /// Leaves out the recorded inputs, the build log, which may quote source, and the intermediate
  /// code in an Intel GPU's binary. The key stays the same.
  Drop,
};

/// A local entry that has been verified and can be sent. It stays readable if it is evicted or
/// replaced meanwhile. Only an Intel GPU's binary with Inputs::Drop is held in memory.
class OutgoingEntry {
public:
  /// Nothing if it has vanished. Throws FormatError if it is damaged, or std::system_error.
  static std::optional<OutgoingEntry> open(const std::string& root, const Digest& key,
                                           Inputs inputs);

  std::uint64_t size() const { return size_; }

  /// Fills `bytes` unless the entry ends first, and returns how many were read. Throws as above.
  std::size_t read_at(std::span<char> bytes, std::uint64_t offset) const;

  /// With Inputs::Drop, whether the binary is of a kind whose intermediate code cannot be removed.
  bool may_hold_ir() const { return may_hold_ir_; }

private:
  OutgoingEntry(os::File file, std::uint64_t size) : file_(std::move(file)), size_(size) {}

  void drop_inputs(const EntryCheck& check);

  os::File file_;
  std::uint64_t size_;
  /// What is sent is this, and then the file from `rest_offset_` on.
  std::string start_;
  std::uint64_t rest_offset_ = 0;
  bool may_hold_ir_ = false;
};

} // namespace syclcache::transfer
