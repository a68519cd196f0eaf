#pragma once

#include "key/digest.hpp"
#include "key/key.hpp"
#include "os/bytes.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// This header encodes, reads and checks entries. An entry is one immutable file that holds the
// result of one build; entry.cpp gives its format.
//
// The functions that read an entry take the file's size, and the key that the file's name gives.
// They throw FormatError, with a message for the user, if the entry is damaged, and
// std::system_error if it cannot be read.
namespace syclcache {

inline constexpr std::string_view entry_signature = "\x89SYCLC\r\n";

/// These two limits bound what a reader allocates. Both are far above anything that a driver makes.
inline constexpr std::uint64_t max_entry_text_size = std::uint64_t{64} << 20;
inline constexpr std::uint64_t max_entry_code_size = std::uint64_t{4} << 30;

/// Holds the first bytes of an entry, exactly as they lie on disk.
struct EntryHeader {
  std::array<char, entry_signature.size()> signature;
  std::uint32_t version;
  std::uint32_t key_size;
  std::uint64_t details_size;
  std::uint64_t binary_size;
  std::uint64_t inputs_size;
  Digest key_digest;
  Digest details_digest;
  Digest binary_digest;
  Digest inputs_digest;
  Digest header_digest;

  /// Parses and checks the first bytes of a file. The file's size and key are checked too, if they
  /// are given. Throws FormatError.
  static EntryHeader parse(std::string_view start, std::optional<std::uint64_t> size,
                           const std::optional<Digest>& key);

  /// Fills in the signature, the version and the header's own digest.
  void seal();

  bool sizes_are_possible() const;

  std::uint64_t details_offset() const { return sizeof(EntryHeader) + key_size; }
  std::uint64_t binary_offset() const { return details_offset() + details_size; }
  std::uint64_t inputs_offset() const { return binary_offset() + binary_size; }
  std::uint64_t file_size() const { return inputs_offset() + inputs_size; }
};
static_assert(sizeof(EntryHeader) == 120);

/// Holds what is known about a build besides its key and its binary.
struct EntryDetails {
  os::Time created;
  /// If `is_time_net` is set, this is how long the build takes a program that has a core to itself.
  /// Release 0.1.0 included the wait for a core and, for precompiled entries, the start of the
  /// compiler.
  os::Duration build_time{};
  std::vector<std::string> kernels;
  std::string log;
  /// This names the program that built the entry, or for which it was precompiled.
  std::string program;
  /// A precompiled entry has its compiler's build id here, because its key leaves that out.
  std::string compiler;
  /// This identifies the compiler's other files, as in CompilerFileIds. Release 0.1.0 did not
  /// record them.
  std::optional<std::string> compiler_files;
  /// This is set if the driver refused the entry that this one replaced.
  bool replaces_refused = false;
  /// The backend needs this data, besides the binary, to answer queries as it would after a real
  /// build.
  std::string answers;
  bool is_time_net = false;
};

/// Holds the parts of an entry that a hit needs.
struct Entry {
  EntryDetails details;
  /// This points into `storage`, and is aligned for any type.
  std::string_view binary;
  Buffer storage;
  /// This is set if the entry was precompiled or imported, and no program has used it here yet.
  bool is_unused = false;
  /// This is set too if the entry was built ahead of a program.
  bool is_guess = false;
  /// This is set if reading the entry has refreshed its time of last use.
  bool was_refreshed = false;
};

/// Holds the parts of an entry that a listing needs.
struct EntrySummary {
  Fields key_fields;
  EntryDetails details;
  std::uint64_t binary_size = 0;
  /// This is the compressed size of the recorded inputs.
  std::uint64_t inputs_size = 0;
};

/// Returns the bytes of an entry's file. `recorded_inputs` comes from record_request(), and may be
/// empty.
std::string encode_entry(const Key& key, const EntryDetails& details, std::string_view binary,
                         std::string_view recorded_inputs);

/// Reads and checks everything but the recorded inputs, in at most two reads.
Entry read_entry(const os::File& file, std::uint64_t size, const Key& key);

/// Reads and checks the header, the key and the details.
EntrySummary read_entry_summary(const os::File& file, std::uint64_t size, const Digest& key);

/// Returns the build's recorded inputs for parse_recorded_request(), or an empty string if there
/// are none.
std::string read_recorded_inputs(const os::File& file, std::uint64_t size, const Digest& key);

/// Encodes the details section of an entry.
std::string encode_details(const EntryDetails& details);
/// Decodes the details section of an entry. Throws FormatError.
EntryDetails decode_details(std::string_view encoded);

/// Returns whether the file starts with the signature that entries of every format version have.
bool looks_like_entry(const os::File& file);

/// Checks every byte of an entry that arrives in pieces, and keeps only the key and the details. It
/// throws FormatError as soon as damage shows, and must not be used after that.
class EntryCheck {
public:
  /// Takes the size and the key that the entry must have, if they are known.
  EntryCheck(std::optional<std::uint64_t> size, const std::optional<Digest>& key)
      : size_(size), key_(key) {}

  void add(std::string_view piece);

  /// Returns the header, or nothing until enough bytes have been added.
  const std::optional<EntryHeader>& header() const { return header_; }

  /// Returns the header, whose `key_digest` is now known to match the key's fields. Throws unless
  /// the whole entry has been added.
  EntryHeader finish() const;

  // Call the next three only after finish().
  std::string_view encoded_key() const;
  std::string_view encoded_details() const;
  EntrySummary summary() const;

private:
  std::string_view add_to_sections(const EntryHeader& header, std::string_view piece);
  Digest digest_of_section(std::string_view last_part);

  std::optional<std::uint64_t> size_;
  std::optional<Digest> key_;
  std::optional<EntryHeader> header_;
  /// This holds the bytes before the binary.
  std::string start_;
  std::uint64_t position_ = 0;
  std::size_t section_ = 0;
  /// This is used only for a section that arrives in several pieces.
  std::optional<Digester> digester_;
};

/// Adds the first `size` bytes of the file to the check, and finishes it.
EntryHeader check_file(EntryCheck& check, const os::File& file, std::uint64_t size);

/// Checks every byte of the entry for this key. Throws FormatError.
void verify_entry(const os::File& file, std::uint64_t size, const Digest& key);

} // namespace syclcache
