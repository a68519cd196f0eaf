// The input is an entry's file or, if it does not start as one, a recorded request.
#include "store/entry.hpp"
#include "fuzz/harness/scratch.hpp"
#include "fuzz/harness/target.hpp"

#include <algorithm>

namespace syclcache::fuzz {
namespace {

void check_recorded_request(std::string_view recorded) {
  const auto request = attempt([&] { return parse_recorded_request(recorded); });
  if (!request) {
    return;
  }
  expect(image_size(*request) <= recorded.size(), "images are no larger than their record");
  const std::string again = record_request(*request);
  const BuildRequest reread = parse_recorded_request(again);
  expect(record_request(reread) == again, "a record reads back");
  expect(make_key(reread, TargetIdentity{}).encoded() ==
             make_key(*request, TargetIdentity{}).encoded(),
         "a request keeps its key when it is recorded");
}

void check_fields(std::string_view encoded) {
  const auto fields = attempt([&] { return decode_fields(encoded); });
  if (!fields) {
    return;
  }
  std::string again;
  for (const auto& [name, value] : *fields) {
    append_field(again, name, value);
  }
  expect(again == encoded, "a list of fields has one encoding");
  if (!fields->empty()) {
    const std::string& name = fields->back().name;
    expect(find_field(encoded, name) == value_of(*fields, name), "both lookups find the first");
  }
}

/// Gives the header the lengths and the checksums of what follows it, which no mutation would hit.
std::string with_header_mended(std::string_view file) {
  ByteReader reader(file);
  auto header = reader.read<EntryHeader>();
  const auto section = [&reader]<class Size>(Size& size) {
    size = static_cast<Size>(std::min<std::uint64_t>(size, reader.remaining()));
    return Digest::of(reader.take(size));
  };
  header.key_digest = section(header.key_size);
  header.details_digest = section(header.details_size);
  header.binary_digest = section(header.binary_size);
  header.inputs_size = reader.remaining();
  header.inputs_digest = section(header.inputs_size);
  header.seal();
  return std::string(bytes_of(header)).append(file.substr(sizeof header));
}

/// The header's own checksum alone, so that it can claim any lengths.
std::string with_header_sealed(std::string_view file) {
  auto header = ByteReader(file).read<EntryHeader>();
  header.seal();
  return std::string(bytes_of(header)).append(file.substr(sizeof header));
}

bool passes_in_pieces(std::string_view bytes, std::size_t piece_size) {
  return accepts([&] {
    EntryCheck check(std::nullopt, std::nullopt);
    for (std::size_t start = 0; start < bytes.size(); start += piece_size) {
      check.add(bytes.substr(start, piece_size));
    }
    check.finish();
  });
}

void check_rewriting(const Key& key, const Entry& entry) {
  const std::string written = encode_entry(key, entry.details, entry.binary, "");
  const Entry reread = read_entry(open_scratch_file("entry", written), written.size(), key);
  expect(encode_entry(key, reread.details, reread.binary, "") == written, "an entry reads back");
}

void check_entry_file(std::string_view bytes) {
  const auto header = ByteReader(bytes).read<EntryHeader>();
  const Key key(std::string(bytes.substr(sizeof header, header.key_size)));
  const os::File file = open_scratch_file("entry", bytes);
  const bool is_sound = accepts([&] { verify_entry(file, bytes.size(), key.digest()); });
  expect(passes_in_pieces(bytes, 17 + key.digest().bytes[0]) == is_sound,
         "the verdict does not depend on how the bytes arrive");
  const auto entry = attempt([&] { return read_entry(file, bytes.size(), key); });
  const auto summary =
      attempt([&] { return read_entry_summary(file, bytes.size(), key.digest()); });
  expect(!is_sound || (entry && summary), "what passes verification can be used");
  const auto inputs =
      attempt([&] { return read_recorded_inputs(file, bytes.size(), key.digest()); });
  if (inputs && !inputs->empty()) {
    check_recorded_request(*inputs);
  }
  if (entry) {
    expect(Digest::of(entry->binary) == header.binary_digest && !entry->binary.empty(),
           "a hit has the binary that was stored");
    check_rewriting(key, *entry);
  }
}

void fuzz_entry(std::string_view input) {
  if (!input.starts_with(entry_signature)) {
    check_fields(input);
    check_recorded_request(input);
  } else if (input.size() < sizeof(EntryHeader)) {
    expect(!passes_in_pieces(input, 1), "a part of a header is no entry");
  } else {
    const std::string mended = with_header_mended(input);
    expect(mended == input || !passes_in_pieces(input, input.size()), "no damage passes");
    check_entry_file(with_header_sealed(input));
    check_entry_file(mended);
  }
}

const FuzzTarget entry_target("entry", fuzz_entry);

} // namespace
} // namespace syclcache::fuzz
