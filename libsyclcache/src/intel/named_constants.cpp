#include "intel/device_image.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache {
namespace {

constexpr std::string_view constants_set = "SYCL/specialization constants";
constexpr std::uint32_t padding_id = UINT32_MAX;

/// One scalar of a constant, or padding.
struct Member {
  std::uint32_t id;
  std::uint64_t offset;
  std::uint64_t size;
};

std::vector<Member> members_of(const property& constant) {
  const std::vector<std::uint64_t> numbers = numbers_in(constant, sizeof(std::uint32_t));
  if (numbers.empty() || numbers.size() % 3 != 0) {
    reject_property(constant, "is not a list of a constant's ids, offsets and sizes");
  }
  std::vector<Member> members;
  for (std::size_t at = 0; at < numbers.size(); at += 3) {
    members.push_back({static_cast<std::uint32_t>(numbers[at]), numbers[at + 1], numbers[at + 2]});
    if (members.back().id != padding_id &&
        (members.back().size == 0 || members.back().size > sizeof(std::uint64_t))) {
      reject_property(constant, concat("has a scalar of ", members.back().size, " bytes"));
    }
  }
  return members;
}

} // namespace

Constants split_named_constant(const DeviceImage& image, std::string_view name,
                               std::string_view value) {
  const property* constant = find_property(image.properties, constants_set, name);
  if (constant == nullptr) {
    return {};
  }
  const std::vector<Member> members = members_of(*constant);
  std::uint64_t size = 0;
  for (const Member& member : members) {
    size = std::max(size, member.offset + member.size);
  }
  if (value.size() != size) {
    throw FormatError(concat("the specialization constant '", printable(name), "' has ", size,
                             " bytes, and the value has ", value.size()));
  }
  Constants shares;
  for (const Member& member : members) {
    if (member.id != padding_id) {
      shares.emplace(member.id, value.substr(member.offset, member.size));
    }
  }
  return shares;
}

void check_named_constants(const PropertySets& sets) {
  for (const property_set& set : sets) {
    if (set.name == constants_set) {
      for (const property& constant : set.properties) {
        members_of(constant);
      }
    }
  }
}

} // namespace syclcache
