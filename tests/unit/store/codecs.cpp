// Tests that each in-memory encoding decodes to what was encoded.
#include "config/units.hpp"
#include "image/properties.hpp"
#include "os/bytes.hpp"
#include "os/compression.hpp"
#include "os/text.hpp"
#include "store/layout.hpp"
#include "transfer/pack/format.hpp"
#include "unit/properties.hpp"

#include <cmath>

namespace syclcache::test {
namespace {

/// Returns random numbers of every magnitude.
std::uint64_t any_number(Random& random) {
  return random.any() >> random.below(64);
}

BuildRequest any_request(Random& random, int depth = 0) {
  const auto image = [&](ImageFormat format) { return Image::owning(format, any_bytes(random)); };
  BuildRequest request{.operation = static_cast<Operation>(random.below(depth < 3 ? 3 : 2)),
                       .options = any_bytes(random)};
  if (request.operation == Operation::Link) {
    request.inputs = some(random, 2, [&] { return any_request(random, depth + 1); });
    request.inputs.push_back(any_request(random, depth + 1));
  } else {
    request.image = image(static_cast<ImageFormat>(random.below(3)));
  }
  if (random.one_in(2)) {
    request.keyed_options = any_bytes(random);
  }
  while (random.one_in(2)) {
    request.constants[static_cast<std::uint32_t>(any_number(random))] = any_bytes(random, 16);
  }
  request.headers = some(random, 3, [&] {
    return Header{random.text(random.size(12), "a1./$"), image(ImageFormat::Source)};
  });
  return request;
}

bool are_alike(const Image& a, const Image& b) {
  return a.format() == b.format() && a.bytes() == b.bytes();
}

bool are_alike(const BuildRequest& a, const BuildRequest& b) {
  const auto same_header = [](const Header& x, const Header& y) {
    return x.name == y.name && are_alike(x.text, y.text);
  };
  return a.operation == b.operation &&
         (a.image ? b.image && are_alike(*a.image, *b.image) : !b.image) &&
         a.options == b.options && a.keyed_options == b.keyed_options &&
         a.constants == b.constants && std::ranges::equal(a.headers, b.headers, same_header) &&
         std::ranges::equal(a.inputs, b.inputs,
                            [](const auto& x, const auto& y) { return are_alike(x, y); });
}

property any_property(Random& random) {
  property made{.name = concat('p', random.text(random.size(20), "aZ0_ |[]/\xc3"), 'q')};
  if (random.one_in(3)) {
    made.value = static_cast<std::uint32_t>(any_number(random));
  } else if (std::string bytes = any_bytes(random); bytes.empty()) {
    made.value = bytes;
  } else {
    made.unused_bits = static_cast<unsigned>(random.below(8));
    made.value = std::move(bytes);
  }
  return made;
}

} // namespace

TEST_CASE("fields come back, and each is found by its name") {
  for_random_cases(500, [](Random& random) {
    const Fields fields = any_fields(random);
    const std::string bytes = encoded(fields);
    REQUIRE(decode_fields(bytes) == fields);
    for (const Field& field : fields) {
      REQUIRE(find_field(bytes, field.name) == value_of(fields, field.name));
    }
  });
}

TEST_CASE("a recorded request comes back") {
  for_random_cases(300, [](Random& random) {
    const BuildRequest request = any_request(random);
    REQUIRE(are_alike(parse_recorded_request(record_request(request)), request));
  });
}

TEST_CASE("compressed bytes come back, from one frame or two, but never above the limit") {
  for_random_cases(100, [](Random& random) {
    // Some of it compresses, and some does not.
    const std::string first = any_bytes(random, 50'000) + std::string(random.size(400'000), 'x');
    const std::string second = any_bytes(random) + 'y';
    const std::string frame = compress(first);
    REQUIRE(is_compressed(frame));
    REQUIRE((decompress(frame, first.size()) == first));
    const std::string both = frame + compress(second);
    REQUIRE((decompress(both, first.size() + second.size()) == first + second));
    REQUIRE_THROWS_AS(decompress(both, first.size() + second.size() - 1), FormatError);
    REQUIRE_THROWS_AS(decompress(frame.substr(0, random.below(frame.size())), first.size()),
                      FormatError);
  });
}

TEST_CASE("property sets come back") {
  const auto same_property = [](const property& a, const property& b) {
    return a.name == b.name && a.value == b.value && a.unused_bits == b.unused_bits;
  };
  for_random_cases(300, [&](Random& random) {
    const PropertySets sets = some(random, 3, [&] {
      return property_set{random.text(1 + random.size(20), "SYCL/ =|[]"),
                          some(random, 4, [&] { return any_property(random); })};
    });
    const std::string text = write_property_text(sets);
    CAPTURE(text);
    REQUIRE(std::ranges::equal(read_property_text(text), sets, [&](const auto& a, const auto& b) {
      return a.name == b.name && std::ranges::equal(a.properties, b.properties, same_property);
    }));
  });
}

TEST_CASE("a pack's manifest and its end come back") {
  for_random_cases(200, [](Random& random) {
    const transfer::Manifest written{any_number(random), any_number(random), random.one_in(2)};
    const transfer::Manifest read = transfer::decode_manifest(encode_manifest(written), "a pack");
    REQUIRE(read.entries == written.entries);
    REQUIRE(read.disk_size == written.disk_size);
    REQUIRE(read.has_inputs == written.has_inputs);
    REQUIRE(transfer::decode_pack_end(transfer::encode_pack_end(written.entries)) ==
            written.entries);
  });
}

TEST_CASE("a key comes back from each name that is made of it") {
  using Kind = ShardFileName::Kind;
  for_random_cases(300, [](Random& random) {
    const Digest key = Digest::of(random.bytes(8));
    const std::string tag = to_hex(random.bytes(8));
    const auto generation = static_cast<unsigned>(random.below(64));
    REQUIRE(Digest::from_hex(key.hex()) == key);
    REQUIRE(transfer::key_of_member(transfer::member_name(key)) == key);
    for (const auto& [name, kind] : {std::pair(entry_name(key), Kind::Entry),
                                     std::pair(lease_name(key, generation), Kind::Lease),
                                     std::pair(temporary_name(key, tag), Kind::Temporary)}) {
      const auto parsed = parse_name(shard_of(key), name);
      REQUIRE(parsed);
      REQUIRE(parsed->key == key);
      REQUIRE(parsed->kind == kind);
      REQUIRE(parsed->host_tag == (kind == Kind::Temporary ? tag : ""));
    }
  });
}

TEST_CASE("sizes and durations are read exactly, and as they are printed but for rounding") {
  // One decimal is printed, so 1.05 units may come back as 1 or as 1.1.
  const auto is_near = [](std::uint64_t read, std::uint64_t value) {
    return std::max(read, value) - std::min(read, value) <= value / 20 + 1;
  };
  for_random_cases(500, [&](Random& random) {
    const std::uint64_t size = any_number(random) >> 12;
    CAPTURE(size);
    REQUIRE(parse_size(concat(size)) == size);
    REQUIRE(parse_size(concat(size >> 20, " MiB")) == size >> 20 << 20);
    REQUIRE(is_near(parse_size(format_size(size)), size));

    const std::chrono::milliseconds time(size % 4'000'000'000);
    REQUIRE(parse_duration(concat(time.count(), "ms")) == time);
    REQUIRE(is_near(parse_duration(format_duration(time)).count(), os::Duration(time).count()));
  });
}

} // namespace syclcache::test
