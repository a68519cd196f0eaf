#pragma once

#include "store/entry.hpp"
#include "store/tree.hpp"
#include "store/trust.hpp"

#include <atomic>
#include <optional>
#include <string>

namespace syclcache {

/// One root, as a reader sees it. It keeps no file open, because a host may close descriptors that
/// it does not know. It may be shared between threads.
class Store {
public:
  Store(std::string root, StoreAccess access) : root_(std::move(root)), access_(access) {}

  const std::string& root() const { return root_; }

  /// Nothing if there is no such entry. Throws FormatError if it is damaged, UnusableRoot, or
  /// std::system_error. With `record_use`, it refreshes the entry's time of last use now and then.
  ///
  /// Once the root has been found in order, a hit is at most five calls: open, fstat, two reads
  /// and close. It takes no lock, and maps nothing, since a mapped file that is cut short would
  /// kill the host. A miss in a read-only store is one failed open.
  ///
  /// With `stays_unused`, an entry that no program has used is still marked so after a refresh.
  std::optional<Entry> find(const Key& key, bool record_use, bool stays_unused = false) const;
  /// Dates an entry that find() has called unused, so that it no longer is. Returns whether it
  /// could.
  bool record_first_use(const Digest& key) const noexcept;

private:
  bool is_in_order() const;
  std::optional<Entry> read(const Key& key, bool record_use, bool stays_unused) const;

  std::string root_;
  StoreAccess access_;
  mutable std::atomic<bool> trusted_ = false;
};

} // namespace syclcache
