#include "image/properties.hpp"

#include "os/bytes.hpp"
#include "os/text.hpp"

#include <algorithm>

// file     := (set property*)*
// set      := '[' name ']' newline
// property := name '=' ('1|' decimal | '2|' digits) newline
//
// The digits spell a u64 count of bits and then the data. They use base64's alphabet, but begin at
// the lowest bit of the first byte and have no padding, so no base64 library can read them.
namespace syclcache {
namespace {

constexpr std::string_view alphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr unsigned digit_bits = 6;
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

std::string excerpt(std::string_view text) {
  constexpr std::size_t shown = 60;
  return concat('\'', printable(text.substr(0, shown)), text.size() > shown ? "...'" : "'");
}

std::string encode(std::string_view bytes) {
  std::string digits;
  unsigned pending = 0;
  unsigned count = 0;
  for (const char byte : bytes) {
    pending |= unsigned{static_cast<unsigned char>(byte)} << count;
    for (count += 8; count >= digit_bits; count -= digit_bits) {
      digits += alphabet[pending % alphabet.size()];
      pending >>= digit_bits;
    }
  }
  if (count > 0) {
    digits += alphabet[pending];
  }
  return digits;
}

std::string decode(std::string_view digits) {
  std::string bytes;
  std::size_t pending = 0;
  unsigned count = 0;
  for (const char digit : digits) {
    const std::size_t value = alphabet.find(digit);
    if (value == std::string_view::npos) {
      throw FormatError(concat(excerpt({&digit, 1}), " is not one of A-Z, a-z, 0-9, + and /"));
    }
    pending |= value << count;
    count += digit_bits;
    if (count >= 8) {
      bytes += static_cast<char>(pending & 0xff);
      pending >>= 8;
      count -= 8;
    }
  }
  if (count == digit_bits || pending != 0) {
    throw FormatError("the value ends in the middle of a byte");
  }
  return bytes;
}

void read_bytes(std::string_view digits, property& into) {
  std::string bytes = decode(digits);
  if (bytes.size() < sizeof(std::uint64_t)) {
    throw FormatError("the value is too short to hold its count of bits");
  }
  const auto bits = ByteReader(bytes).read<std::uint64_t>();
  bytes.erase(0, sizeof bits);
  const std::uint64_t room = std::uint64_t{bytes.size()} * 8;
  if (bits > room || room - bits >= 8) {
    throw FormatError(concat("the value claims ", bits, " bits but has ", room));
  }
  into.unused_bits = static_cast<unsigned>(room - bits);
  into.value = std::move(bytes);
}

property read_property(std::string_view line) {
  const std::size_t equals = line.find('=');
  const std::size_t bar = line.find('|', equals);
  if (equals == 0 || bar == std::string_view::npos) {
    throw FormatError(concat(excerpt(line), " is neither [set] nor name=type|value"));
  }
  property result{.name = std::string(trim(line.substr(0, equals)))};
  const std::string_view type = trim(line.substr(equals + 1, bar - equals - 1));
  const std::string_view value = trim(line.substr(bar + 1));
  if (type == "2") {
    read_bytes(value, result);
  } else if (type != "1") {
    throw FormatError(concat("the type ", excerpt(type), " is neither 1 (number) nor 2 (bytes)"));
  } else if (const auto number = parse_unsigned(value); number && *number <= UINT32_MAX) {
    result.value = static_cast<std::uint32_t>(*number);
  } else {
    throw FormatError(concat(excerpt(value), " is not a number from 0 to ", UINT32_MAX));
  }
  return result;
}

void read_line(std::string_view line, PropertySets& sets) {
  if (line.find_first_of(std::string_view("\0\r", 2)) != std::string_view::npos) {
    throw FormatError("it holds a NUL or a lone CR; save the file as UTF-8 with LF or CRLF");
  }
  if (line.starts_with('[')) {
    if (line.size() < 3 || !line.ends_with(']')) {
      throw FormatError(concat(excerpt(line), " is not a set's name in brackets"));
    }
    sets.push_back({.name = std::string(line.substr(1, line.size() - 2))});
  } else if (sets.empty()) {
    throw FormatError(concat(excerpt(line), " comes before the first [set]"));
  } else {
    sets.back().properties.push_back(read_property(line));
  }
}

bool fits_on_a_line(std::string_view name) {
  return !name.empty() &&
         name.find_first_of(std::string_view("\0\r\n", 3)) == std::string_view::npos;
}

std::string line_of(const property& entry) {
  const std::string_view name = entry.name;
  if (!fits_on_a_line(name) || name.starts_with('[') || trim(name) != name ||
      name.find('=') != std::string_view::npos) {
    throw FormatError(concat("a property file cannot hold the name ", excerpt(name),
                             ": it is empty, starts with '[', has space around it, or has '=', a "
                             "NUL or a line break in it"));
  }
  check_unused_bits(entry);
  if (const auto* number = std::get_if<std::uint32_t>(&entry.value)) {
    return concat(name, "=1|", *number, '\n');
  }
  const auto& bytes = std::get<std::string>(entry.value);
  const std::uint64_t bits = std::uint64_t{bytes.size()} * 8 - entry.unused_bits;
  return concat(name, "=2|", encode(concat(bytes_of(bits), bytes)), '\n');
}

const property* requirement(const PropertySets& sets, std::string_view name) {
  return find_property(sets, "SYCL/device requirements", name);
}

std::uint32_t number_in(const property& entry) {
  const std::vector<std::uint64_t> numbers = numbers_in(entry, sizeof(std::uint32_t));
  if (numbers.size() != 1) {
    reject_property(entry, "is not one number");
  }
  return static_cast<std::uint32_t>(numbers.front());
}

std::string text_in(const property* entry) {
  if (entry == nullptr) {
    return {};
  }
  const auto* text = std::get_if<std::string>(&entry->value);
  if (text == nullptr || entry->unused_bits != 0 || text->find('\0') != std::string::npos) {
    reject_property(*entry, "is not text without a NUL");
  }
  return *text;
}

/// DPC++ writes the sizes in the reverse of SYCL's order, which is the driver's order already.
std::array<std::uint64_t, 3> work_group_size_in(const property& entry, std::size_t width) {
  const std::vector<std::uint64_t> given = numbers_in(entry, width);
  std::array<std::uint64_t, 3> size{1, 1, 1};
  if (given.empty() || given.size() > size.size() ||
      std::find(given.begin(), given.end(), 0) != given.end()) {
    reject_property(entry, "is not one to three sizes above zero");
  }
  std::copy(given.begin(), given.end(), size.begin());
  return size;
}

Bfloat16Library bfloat16_library_in(const property& entry) {
  const std::uint32_t kind = number_in(entry);
  if (kind > 1) {
    reject_property(entry, "is neither 0 (fallback) nor 1 (native)");
  }
  return kind == 1 ? Bfloat16Library::Native : Bfloat16Library::Fallback;
}

} // namespace

PropertySets read_property_text(std::string_view text) {
  if (text.starts_with(byte_order_mark)) {
    text.remove_prefix(byte_order_mark.size());
  }
  PropertySets sets;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    try {
      if (const std::string_view content = trim(line); !content.empty()) {
        read_line(content, sets);
      }
    } catch (const FormatError& problem) {
      throw FormatError(concat("line ", number, " of the properties: ", problem.what()));
    }
  }
  return sets;
}

std::string write_property_text(const PropertySets& sets) {
  std::string text;
  for (const property_set& set : sets) {
    if (!fits_on_a_line(set.name)) {
      throw FormatError(concat("a property file cannot hold the set name ", excerpt(set.name),
                               ": it is empty, or has a NUL or a line break in it"));
    }
    text += concat('[', set.name, "]\n");
    for (const property& entry : set.properties) {
      text += line_of(entry);
    }
  }
  return text;
}

const property* find_property(const PropertySets& sets, std::string_view set,
                              std::string_view name) {
  for (const property_set& candidate : sets) {
    if (candidate.name != set) {
      continue;
    }
    for (const property& entry : candidate.properties) {
      if (entry.name == name) {
        return &entry;
      }
    }
  }
  return nullptr;
}

void check_unused_bits(const property& entry) {
  const auto* bytes = std::get_if<std::string>(&entry.value);
  const unsigned most = bytes != nullptr && !bytes->empty() ? 7 : 0;
  if (entry.unused_bits > most) {
    reject_property(entry,
                    concat("has ", entry.unused_bits, " unused bits, and can have at most ", most));
  }
}

std::vector<std::uint64_t> numbers_in(const property& entry, std::size_t width) {
  if (const auto* number = std::get_if<std::uint32_t>(&entry.value)) {
    return {*number};
  }
  const auto& bytes = std::get<std::string>(entry.value);
  if (bytes.size() % width != 0 || entry.unused_bits != 0) {
    reject_property(entry, concat("is not a list of ", width * 8, "-bit numbers"));
  }
  std::vector<std::uint64_t> numbers;
  for (ByteReader reader(bytes); !reader.at_end();) {
    reader.take(width).copy(reinterpret_cast<char*>(&numbers.emplace_back()), width);
  }
  return numbers;
}

void reject_property(const property& entry, std::string_view reason) {
  throw FormatError(concat("the property ", excerpt(entry.name), ' ', reason));
}

Requirements read_requirements(const PropertySets& sets) {
  Requirements needs;
  needs.compile_target = text_in(requirement(sets, "compile_target"));
  if (const property* aspects = requirement(sets, "aspects")) {
    for (const std::uint64_t aspect : numbers_in(*aspects, sizeof(std::uint32_t))) {
      needs.aspects.push_back(static_cast<std::uint32_t>(aspect));
    }
    std::sort(needs.aspects.begin(), needs.aspects.end());
  }
  if (const property* size = requirement(sets, "reqd_sub_group_size")) {
    needs.sub_group_size = number_in(*size);
    if (needs.sub_group_size == 0U) {
      reject_property(*size, "is zero");
    }
  }
  if (const property* size = requirement(sets, "reqd_work_group_size")) {
    needs.work_group_size = work_group_size_in(*size, sizeof(std::uint32_t));
  }
  if (const property* size = requirement(sets, "reqd_work_group_size_uint64_t")) {
    needs.work_group_size = work_group_size_in(*size, sizeof(std::uint64_t));
  }
  for (const std::string_view name : {"joint_matrix", "joint_matrix_mad"}) {
    needs.uses_joint_matrix |= !text_in(requirement(sets, name)).empty();
  }
  if (const property* flag = find_property(sets, "SYCL/misc properties", "isEsimdImage")) {
    needs.is_esimd = number_in(*flag) != 0;
  }
  if (const property* kind = find_property(sets, "SYCL/devicelib metadata", "bfloat16")) {
    needs.bfloat16_library = bfloat16_library_in(*kind);
  }
  return needs;
}

} // namespace syclcache
