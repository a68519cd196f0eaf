#pragma once

#include "key/digester.hpp"
#include "store/entry.hpp"
#include "store/entry_header.hpp"

namespace syclcache {

/// Checks every byte of an entry as it goes by, and keeps only the key and the details. A
/// FormatError is thrown as soon as damage shows; after that the object is of no use.
class EntryCheck {
public:
  /// With what is known beforehand.
  EntryCheck(std::optional<std::uint64_t> size, const std::optional<Digest>& key)
      : size_(size), key_(key) {}

  void add(std::string_view piece);

  /// Nothing until enough bytes have come.
  const std::optional<EntryHeader>& header() const { return header_; }

  /// Throws unless the whole entry has come. The header's key is then the digest of the key's
  /// fields.
  EntryHeader finish() const;

  /// These are for after finish().
  std::string_view encoded_key() const;
  std::string_view encoded_details() const;
  EntrySummary summary() const;

private:
  std::string_view add_to_sections(const EntryHeader& header, std::string_view piece);
  Digest digest_of_section(std::string_view last_part);

  std::optional<std::uint64_t> size_;
  std::optional<Digest> key_;
  std::optional<EntryHeader> header_;
  /// The bytes before the binary.
  std::string start_;
  std::uint64_t position_ = 0;
  std::size_t section_ = 0;
  /// Only for a section that comes in several pieces.
  std::optional<Digester> digester_;
};

/// Puts the first `size` bytes of the file through the check, and finishes it.
EntryHeader check_file(EntryCheck& check, const os::File& file, std::uint64_t size);

/// Checks every byte of the entry of this key. Throws FormatError.
void verify_entry(const os::File& file, std::uint64_t size, const Digest& key);

} // namespace syclcache
