#pragma once

#include "os/buffer.hpp"
#include "transfer/pack/manifest.hpp"
#include "transfer/pack/pack_file.hpp"

#include <exception>
#include <memory>
#include <stdexcept>
#include <vector>

struct archive;

namespace syclcache::transfer {

/// The pack cannot be read any further. The message is a clause about it: "it is cut short".
class DamagedPack : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;

  /// With the pack's name and the remedy.
  std::string sentence(std::string_view pack) const;
};

/// What a member claims to be. Whoever reads it must check that.
struct PackedEntry {
  Digest key;
  std::uint64_t size = 0;
};

/// Goes through a pack once. It unpacks little more than the manifest announces, and no name in the
/// pack ever reaches the file system.
class PackReader {
public:
  /// Reads the manifest. Throws InvalidValue if this is no pack, or one of a later version.
  explicit PackReader(const std::string& path);
  PackReader(const PackReader&) = delete;
  PackReader& operator=(const PackReader&) = delete;

  const std::string& name() const { return source_.name(); }
  const Manifest& manifest() const { return manifest_; }

  /// Nothing once the pack has ended as it should. Throws DamagedPack, as read() does.
  std::optional<PackedEntry> next();

  /// The entry's next bytes, valid until the next call. Empty at its end.
  std::string_view read();

  /// A sentence for each link, device or file of an unknown name so far.
  const std::vector<std::string>& passed_over() const { return passed_over_; }

private:
  struct Member {
    std::string name;
    std::uint64_t size;
    bool is_file;
  };

  static ssize_t supply(archive* handle, void* self, const void** bytes) noexcept;
  [[noreturn]] void fail() const;
  std::optional<Member> next_member();
  std::string read_text(const Member& member);
  void read_manifest();
  void count_stray(std::uint64_t size);

  PackSource source_;
  Buffer input_;
  std::string_view unread_input_;
  Buffer output_;
  /// What supply() could not throw through libarchive.
  std::exception_ptr failure_;
  bool input_has_ended_ = false;
  bool has_open_member_ = false;
  /// While a member's header is being read, where in the tar stream it must have ended.
  std::optional<std::int64_t> header_limit_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;

  Manifest manifest_;
  std::uint64_t entries_ = 0;
  std::uint64_t disk_size_ = 0;
  std::uint64_t stray_size_ = 0;
  std::optional<std::uint64_t> final_count_;
  std::vector<std::string> passed_over_;
};

} // namespace syclcache::transfer
