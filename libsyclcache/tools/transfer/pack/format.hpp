#pragma once

#include "key/digest.hpp"
#include "os/bytes.hpp"
#include "transfer/pack/pack_file.hpp"

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

struct archive;

// A pack is a file of exported entries. It is a tar stream, compressed with zstd:
//
//   pack     := manifest entry* end
//   manifest := syclcache-pack.json      the version, and at most how much follows
//   entry    := v1/<2 hex>/<30 hex>      as in a store, in the order of the keys
//   end      := syclcache-pack-end.json  how many entries there were
//
// The manifest lets a reader refuse a pack before it has stored anything. The end shows that
// nothing was cut off, which tar alone does not. It has its own count, since entries may vanish
// while a pack is being written.
namespace syclcache::transfer {

inline constexpr char manifest_member[] = "syclcache-pack.json";
inline constexpr char end_member[] = "syclcache-pack-end.json";

/// Manifest gives upper bounds for what a pack holds.
struct Manifest {
  std::uint64_t entries = 0;
  /// The space that the entries take, as the size limit counts it.
  std::uint64_t disk_size = 0;
  bool has_inputs = true;
};

std::string encode_manifest(const Manifest& manifest);

/// Parses a manifest. Throws FormatError if it is malformed, and InvalidValue, with the name `pack`
/// in the message, if it is of a later version.
Manifest decode_manifest(std::string_view text, std::string_view pack);

std::string encode_pack_end(std::uint64_t entries);

/// Returns the count of entries in the last member. Throws FormatError.
std::uint64_t decode_pack_end(std::string_view text);

/// Returns the path of an entry within a pack.
std::string member_name(const Digest& key);

/// Returns the key for which member_name() gives this name, or nothing if there is none.
std::optional<Digest> key_of_member(std::string_view name);

/// DamagedPack is thrown when a pack cannot be read any further. Its message is a clause about the
/// pack, such as "it is cut short".
class DamagedPack : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;

  /// Returns the whole message, with the pack's name and the remedy.
  std::string sentence(std::string_view pack) const;
};

/// PackedEntry is the key and size that a member claims to have. Whoever reads the member must
/// check them.
struct PackedEntry {
  Digest key;
  std::uint64_t size = 0;
};

/// PackReader goes through a pack once. It unpacks little more than the manifest announces, and no
/// name in the pack ever reaches the file system.
class PackReader {
public:
  /// Reads the manifest. Throws InvalidValue if this is no pack, or one of a later version.
  explicit PackReader(const std::string& path);
  PackReader(const PackReader&) = delete;
  PackReader& operator=(const PackReader&) = delete;

  const std::string& name() const { return source_.name(); }
  const Manifest& manifest() const { return manifest_; }

  /// Moves to the next entry. Returns nothing once the pack has ended as it should. Throws
  /// DamagedPack, as read() does.
  std::optional<PackedEntry> next();

  /// Returns the entry's next bytes, which are valid until the next call, or an empty view at its
  /// end.
  std::string_view read();

  /// Returns a sentence for each link, device or file of an unknown name that was skipped so far.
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
  /// An exception that supply() caught, since none may pass through libarchive.
  std::exception_ptr failure_;
  bool input_has_ended_ = false;
  bool has_open_member_ = false;
  /// While a member's header is being read, this is the offset in the tar stream by which it must
  /// end.
  std::optional<std::int64_t> header_limit_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;

  Manifest manifest_;
  std::uint64_t entries_ = 0;
  std::uint64_t disk_size_ = 0;
  std::uint64_t stray_size_ = 0;
  std::optional<std::uint64_t> final_count_;
  std::vector<std::string> passed_over_;
};

/// PackWriter writes a .tar.zst whose bytes depend only on its members' names and contents.
class PackWriter {
public:
  /// The sink must outlive the writer.
  explicit PackWriter(PackSink& sink);
  PackWriter(const PackWriter&) = delete;
  PackWriter& operator=(const PackWriter&) = delete;
  ~PackWriter();

  /// Starts a member. Exactly `size` bytes must follow through write().
  void begin_member(const std::string& name, std::uint64_t size);
  void write(std::string_view bytes);

  void add_member(const std::string& name, std::string_view bytes);

  /// Ends the stream, and commits the sink.
  void finish();

private:
  static ssize_t deliver(archive* handle, void* self, const void* bytes, std::size_t size) noexcept;
  void require(bool succeeded) const;

  PackSink& sink_;
  /// An exception that deliver() caught, since none may pass through libarchive.
  std::exception_ptr failure_;
  bool abandoned_ = false;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

} // namespace syclcache::transfer
