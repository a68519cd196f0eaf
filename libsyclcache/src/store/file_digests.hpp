#pragma once

#include "key/digest.hpp"
#include "store/trust.hpp"

#include <map>
#include <optional>
#include <span>
#include <string>

namespace syclcache {

/// The digests of a compiler's files. Those that lack a build id are known by their whole content,
/// which runs to 400 MB for Intel's CPU runtime. So a store remembers each digest by the file's
/// path and stamp, in a ring whose records are pairs of digests: of those two, and of the content.
class FileDigests {
public:
  /// Takes in what a store remembers. One that cannot be read or trusted is passed over.
  void load(const std::string& root) noexcept { read(root, StoreAccess::Writable, known_); }

  /// Looks among what was loaded, then in the read-only stores, and at last reads the file. Throws
  /// std::runtime_error.
  Digest of(const std::string& path, std::span<const std::string> readonly_roots = {});

  /// Has a store remember the digests that were not among the loaded ones, or all that are known. A
  /// failure is only logged.
  void save_new(const std::string& root) const noexcept { save(root, new_); }
  void save_all(const std::string& root) const noexcept { save(root, known_); }

private:
  using Table = std::map<Digest, Digest>;

  static void read(const std::string& root, StoreAccess access, Table& table) noexcept;
  static void save(const std::string& root, const Table& table) noexcept;

  Table known_;
  Table new_;
  /// Those of the read-only stores, once they have been asked.
  std::optional<Table> others_;
};

} // namespace syclcache
