#include "transfer/outgoing.hpp"

#include "admin/disclosure.hpp"
#include "intel/zebin.hpp"
#include "os/bytes.hpp"
#include "store/entry.hpp"
#include "store/layout.hpp"

#include <algorithm>
#include <system_error>

namespace syclcache::transfer {
namespace {

/// Keeps the fields that a later version may have added.
std::string without_log(std::string_view details) {
  std::string kept;
  for (const Field& field : decode_fields(details)) {
    append_field(kept, field.name, field.name == "log" ? std::string_view() : field.value);
  }
  return kept;
}

} // namespace

std::optional<OutgoingEntry> OutgoingEntry::open(const std::string& root, const Digest& key,
                                                 Inputs inputs) {
  try {
    auto file = os::File::open(entry_path(root, key), os::Links::Refuse);
    if (!file) {
      return std::nullopt;
    }
    const std::uint64_t size = file->status().size;
    EntryCheck check(size, key);
    check_file(check, *file, size);
    OutgoingEntry entry(std::move(*file), size);
    if (inputs == Inputs::Drop) {
      entry.drop_inputs(check);
    }
    return entry;
  } catch (const std::system_error& error) {
    // Over NFS, a file that another host removes goes stale even while it is open.
    if (error.code().value() == ESTALE) {
      return std::nullopt;
    }
    throw;
  }
}

void OutgoingEntry::drop_inputs(const EntryCheck& check) {
  const EntryHeader stored = check.finish();
  is_withheld_ = admin::may_hold_ir(file_, stored);
  if (is_withheld_) {
    size_ = 0;
    return;
  }
  const std::string details = without_log(check.encoded_details());
  EntryHeader header = stored;
  header.details_size = details.size();
  header.details_digest = Digest::of(details);
  header.inputs_size = 0;
  header.inputs_digest = Digest::of("");
  rewritten_.assign(sizeof header, '\0').append(check.encoded_key()).append(details);
  size_ = header.file_size();

  rewritten_.resize(size_);
  const std::span<char> binary = std::span(rewritten_).subspan(header.binary_offset());
  file_.read_exactly(binary, stored.binary_offset());
  // The new checksum must not vouch for bytes that have changed since they were checked.
  if (Digest::of({binary.data(), binary.size()}) != stored.binary_digest) {
    throw FormatError("the checksum of the binary is wrong");
  }
  drop_embedded_ir(binary);
  header.binary_digest = Digest::of({binary.data(), binary.size()});
  header.seal();
  bytes_of(header).copy(rewritten_.data(), sizeof header);
}

std::size_t OutgoingEntry::read_at(std::span<char> bytes, std::uint64_t offset) const {
  if (offset >= size_) {
    return 0;
  }
  bytes = bytes.first(std::min<std::uint64_t>(bytes.size(), size_ - offset));
  if (rewritten_.empty()) {
    file_.read_exactly(bytes, offset);
  } else {
    rewritten_.copy(bytes.data(), bytes.size(), offset);
  }
  return bytes.size();
}

} // namespace syclcache::transfer
