#include "image/requirements.hpp"

#include <algorithm>

namespace syclcache {
namespace {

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
