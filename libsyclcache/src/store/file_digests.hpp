#pragma once

#include "key/digest.hpp"
#include "store/trust.hpp"

#include <map>
#include <string>

namespace syclcache {

/// The digests of a compiler's files. Those that lack a build id are known by their whole content,
/// which runs to 400 MB for Intel's CPU runtime. So a store remembers each digest by the file's
/// path and stamp, in a ring whose records are pairs of digests: of those two, and of the content.
class FileDigests {
public:
  /// Takes in what a store remembers. One that cannot be read or trusted is passed over.
  void load(const std::string& root, StoreAccess access) noexcept;

  /// Reads the file unless its digest is known. Throws std::runtime_error.
  Digest of(const std::string& path);

  /// Has a store remember the files that had to be read, or all that are known. A failure is only
  /// logged.
  void save_new(const std::string& root) const noexcept { save(root, new_); }
  void save_all(const std::string& root) const noexcept { save(root, known_); }

private:
  using Table = std::map<Digest, Digest>;

  static void save(const std::string& root, const Table& table) noexcept;

  Table known_;
  Table new_;
};

} // namespace syclcache
