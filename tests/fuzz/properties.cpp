// The input is the text of a .prop file.
#include "image/properties.hpp"
#include "fuzz/harness/target.hpp"
#include "intel/device_image.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache::fuzz {
namespace {

bool same_property(const property& one, const property& other) {
  return one.name == other.name && one.value == other.value && one.unused_bits == other.unused_bits;
}

bool same_set(const property_set& one, const property_set& other) {
  return one.name == other.name &&
         std::ranges::equal(one.properties, other.properties, same_property);
}

void check_named_constant(const DeviceImage& image, const property& constant) {
  for (const std::size_t size : {1, 4, 8, 16}) {
    const std::string value(size, 'v');
    if (const auto shares =
            attempt([&] { return split_named_constant(image, constant.name, value); })) {
      for (const auto& [id, share] : *shares) {
        expect(!share.empty() && share.size() <= size, "a scalar gets a part of the value");
      }
    }
  }
}

void check_image_with(const PropertySets& sets) {
  const image_description description{
      .bytes = "kernel void k() {}", .format = image_format::source, .properties = sets};
  const auto image = attempt([&] { return make_device_image(description); });
  if (!image) {
    return;
  }
  const Requirements& needs = (*image)->requirements;
  expect(std::ranges::is_sorted(needs.aspects), "aspects are sorted");
  expect(needs.sub_group_size != 0U &&
             (!needs.work_group_size || std::ranges::count(*needs.work_group_size, 0) == 0),
         "no required size is zero");
  for (const property_set& set : sets) {
    if (set.name == "SYCL/specialization constants" && !set.properties.empty()) {
      check_named_constant(**image, set.properties.front());
    }
  }
}

void fuzz_properties(std::string_view input) {
  PropertySets sets;
  try {
    sets = read_property_text(input);
  } catch (const FormatError& refusal) {
    const std::string_view reason = refusal.what();
    expect(reason.starts_with("line ") && printable(reason) == reason,
           "a refusal names the line, and is safe on a terminal");
    return;
  }
  expect(std::ranges::equal(sets, read_property_text(write_property_text(sets)), same_set),
         "what was read can be written, and reads the same again");
  check_image_with(sets);
}

const FuzzTarget properties_target("properties", fuzz_properties);

} // namespace
} // namespace syclcache::fuzz
