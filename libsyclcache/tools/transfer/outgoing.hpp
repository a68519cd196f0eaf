#pragma once

#include "key/digest.hpp"
#include "os/file.hpp"

#include <functional>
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
  /// code in an Intel GPU's binary. The key stays the same. Entries that would still give their
  /// source away are withheld.
  Drop,
};

/// Is told how many entries are withheld, if any are, before the others are written or sent.
using WithheldNotice = std::function<void(std::uint64_t)>;

/// A local entry that has been verified and can be sent. It stays readable if it is evicted or
/// replaced meanwhile. Only with Inputs::Drop is it held in memory.
class OutgoingEntry {
public:
  /// Nothing if it has vanished. Throws FormatError if it is damaged, or std::system_error.
  static std::optional<OutgoingEntry> open(const std::string& root, const Digest& key,
                                           Inputs inputs);

  std::uint64_t size() const { return size_; }

  /// Fills `bytes` unless the entry ends first, and returns how many were read. Throws as above.
  std::size_t read_at(std::span<char> bytes, std::uint64_t offset) const;

  /// Whether Inputs::Drop rules it out. It then has no bytes.
  bool is_withheld() const { return is_withheld_; }

private:
  OutgoingEntry(os::File file, std::uint64_t size) : file_(std::move(file)), size_(size) {}

  void drop_inputs(const EntryCheck& check);

  os::File file_;
  std::uint64_t size_;
  /// With Inputs::Drop, this is sent instead of the file.
  std::string rewritten_;
  bool is_withheld_ = false;
};

} // namespace syclcache::transfer
