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

// Every entry that goes into a pack or to a remote is checked and read here.
namespace syclcache::transfer {

/// Inputs says whether entries leave with the source or SPIR-V that they were built from.
enum class Inputs {
  Keep,
  /// Leaves out the recorded inputs, the build log, which may quote source, and the intermediate
  /// code in an Intel GPU's binary. The key stays the same. Entries that would still give their
  /// source away are withheld.
  Drop,
};

/// This callback learns how many entries Inputs::Drop withholds, before the others are written or
/// sent. It is not called if there are none.
using WithheldNotice = std::function<void(std::uint64_t)>;

/// OutgoingEntry is a local entry that has been verified and can be sent. It stays readable if it
/// is evicted or replaced meanwhile. It is held in memory only with Inputs::Drop.
class OutgoingEntry {
public:
  /// Opens and verifies the entry. Returns nothing if it has vanished. Throws FormatError if it is
  /// damaged, and std::system_error if it cannot be read.
  static std::optional<OutgoingEntry> open(const std::string& root, const Digest& key,
                                           Inputs inputs);

  std::uint64_t size() const { return size_; }

  /// Fills `bytes` unless the entry ends first, and returns how many were read. Throws as open()
  /// does.
  std::size_t read_at(std::span<char> bytes, std::uint64_t offset) const;

  /// Returns whether Inputs::Drop forbids sending the entry, which then has no bytes.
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
