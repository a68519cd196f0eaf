#pragma once

#include "key/digest.hpp"
#include "store/trust.hpp"

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

// This header saves processes from hashing the same large compiler files again.
namespace syclcache {

/// Computes and remembers the digests of a compiler's files. A file without a build id is
/// identified by its whole content, which runs to 400 MB for Intel's CPU runtime. So a store
/// remembers each digest under the file's path and os::FileStamp.
///
/// The store keeps them in a ring (store/bookkeeping.hpp), as pairs: the digest of the path and the
/// stamp, then the digest of the content.
class FileDigests {
public:
  /// Loads the digests that a store remembers. A store that cannot be read or trusted is skipped.
  void load(const std::string& root) noexcept { read(root, StoreAccess::Writable, known_); }

  /// Returns the digest of a file's content. It tries the loaded digests, then those of the
  /// read-only stores, and only then reads the file. Before it reads a large one, it calls
  /// `on_large_file`, which may load more digests. Throws std::runtime_error.
  Digest of(const std::string& path, std::span<const std::string> readonly_roots = {},
            const std::function<void()>& on_large_file = {});

  /// Saves in a store the digests that were not among the loaded ones. A failure is only logged.
  void save_new(const std::string& root) const noexcept { save(root, new_); }
  /// Saves all known digests in a store. A failure is only logged.
  void save_all(const std::string& root) const noexcept { save(root, known_); }

private:
  using Table = std::map<Digest, Digest>;

  static void read(const std::string& root, StoreAccess access, Table& table) noexcept;
  static void save(const std::string& root, const Table& table) noexcept;

  Table known_;
  Table new_;
  /// This holds the digests of the read-only stores, once they have been read.
  std::optional<Table> others_;
};

} // namespace syclcache
