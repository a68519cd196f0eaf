#pragma once

#include "key/key.hpp"
#include "os/buffer.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// One build's result as one immutable file. entry.cpp has the grammar. Every reader throws
// FormatError, with words for people, if what it reads is damaged, and std::system_error if it
// cannot read. Each takes the file's size and the key that the file's name gives.
namespace syclcache {

/// What is known of a build beside its key and its binary.
struct EntryDetails {
  os::Time created;
  /// What the build costs a program that has a core to itself, if `is_time_net`. Release 0.1.0
  /// included the wait for a core, and for precompiled entries the start of the compiler.
  os::Duration build_time{};
  std::vector<std::string> kernels;
  std::string log;
  /// The name of the program that built it, or for which it was precompiled.
  std::string program;
  /// In a precompiled entry, the build id of the compiler, which its key leaves out.
  std::string compiler;
  /// The compiler's other files, as in CompilerFileIds. Release 0.1.0 did not record them.
  std::optional<std::string> compiler_files;
  /// The driver refused the entry that this one replaced.
  bool replaces_refused = false;
  /// What the backend needs, beside the binary, to answer queries as after a build.
  std::string answers;
  bool is_time_net = false;
};

/// What a hit needs.
struct Entry {
  EntryDetails details;
  /// Lies in `storage`, aligned for any type.
  std::string_view binary;
  Buffer storage;
  /// Whether it was made ahead of time or elsewhere, and no program has used it here.
  bool is_unused = false;
};

/// What a listing needs.
struct EntrySummary {
  Fields key_fields;
  EntryDetails details;
  std::uint64_t binary_size = 0;
  /// As stored, compressed.
  std::uint64_t inputs_size = 0;
};

/// `recorded_inputs` comes from record_request(), and may be empty.
std::string encode_entry(const Key& key, const EntryDetails& details, std::string_view binary,
                         std::string_view recorded_inputs);

/// Reads and checks all but the recorded inputs, in at most two reads.
Entry read_entry(const os::File& file, std::uint64_t size, const Key& key);

/// Reads and checks the header, the key and the details.
EntrySummary read_entry_summary(const os::File& file, std::uint64_t size, const Digest& key);

/// For parse_recorded_request(); empty if none were recorded.
std::string read_recorded_inputs(const os::File& file, std::uint64_t size, const Digest& key);

/// An entry's second section. Decoding throws FormatError.
std::string encode_details(const EntryDetails& details);
EntryDetails decode_details(std::string_view encoded);

/// Whether the file starts as an entry of any version does.
bool looks_like_entry(const os::File& file);

} // namespace syclcache
