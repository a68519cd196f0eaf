// The input is one SPIR-V module, or several back to back.
#include "image/spirv.hpp"
#include "fuzz/harness/target.hpp"
#include "intel/device_image.hpp"
#include "precompile/driver_parity.hpp"
#include "precompile/recorded/records.hpp"

#include <algorithm>

namespace syclcache::fuzz {
namespace {

/// Values that are written into the module become its defaults, and DPC++'s block of them reads
/// back.
void check_values(std::string_view spirv, const Constants& values) {
  const BuildRequest request{.image = Image::borrowing(ImageFormat::Spirv, spirv),
                             .constants = values};
  if (const auto changed = attempt([&] { return spirv_with_constants(request); })) {
    expect(changed->size() == spirv.size() && canonical_constants(*changed, values).empty(),
           "values become defaults in place");
  }
  std::string block;
  for (const auto& [id, value] : values) {
    block += value;
  }
  const auto packed = attempt([&] { return constants_in_block(spirv, block); });
  expect(!packed || !*packed || (*packed)->values == values, "a block without padding reads back");
  block.resize(block.size() / 8 * 8 + 8);
  const auto padded = attempt([&] { return constants_in_block(spirv, block); });
  expect(!padded || !*padded || (*padded)->assumes_padding, "padding is reported");
}

void check_constants(std::string_view spirv) {
  const auto declared = attempt([&] { return spirv_constants(spirv); });
  if (!declared) {
    const Constants given{{0, "\2"}};
    expect(canonical_constants(spirv, given) == given, "what cannot be judged is kept");
    return;
  }
  Constants defaults;
  Constants others;
  for (const auto& [id, constant] : *declared) {
    expect(constant.size > 0 && constant.size <= spirv.size(), "a constant has a possible size");
    std::string value = constant.default_value.value_or(std::string(constant.size, '\0'));
    expect(value.size() == constant.size, "a default has its constant's size");
    if (constant.default_value) {
      defaults[id] = value;
    }
    value[0] = value[0] == '\0' ? '\2' : '\0';
    others[id] = value;
  }
  expect(canonical_constants(spirv, defaults).empty(), "a default equals no value");
  const Constants canonical = canonical_constants(spirv, others);
  expect(canonical.size() == others.size(), "any other value stays in the key");
  expect(canonical_constants(spirv, canonical) == canonical, "the canonical form is stable");
  check_values(spirv, canonical);
}

void check_modules(std::string_view modules) {
  if (const auto parts = attempt([&] { return split_spirv_modules(modules); })) {
    expect(total_size(*parts) == modules.size(), "the modules are all of the input");
    for (const std::string_view part : *parts) {
      expect(whole_spirv_instructions(part) == part, "a module has only whole instructions");
    }
  }
}

void fuzz_spirv(std::string_view input) {
  check_modules(input);
  check_constants(input);
  const auto kernels = attempt([&] { return spirv_kernel_names(input); });
  expect(!kernels || total_size(*kernels) <= input.size(), "names are no longer than the module");
  if (const auto linkage = attempt([&] { return spirv_linkage(input); })) {
    expect(total_size(linkage->imports) + total_size(linkage->exports) <= input.size(),
           "symbols are no longer than the module");
  }
  if (const auto composites = attempt([&] { return spirv_composite_constants(input); })) {
    for (const auto& [lowest, highest] : *composites) {
      expect(lowest <= highest, "a composite has a range of ids");
    }
  }
  if (!is_spirv(input)) {
    return;
  }
  if (const auto image = attempt([&] { return make_device_image({.bytes = input}); })) {
    expect(accepts([&] { check_spirv_lengths(input); }), "no driver gets a module that is cut");
    expect(kernels && std::ranges::is_sorted((*image)->kernels) &&
               (*image)->kernels.size() <= kernels->size(),
           "an image has its module's kernels, sorted");
    expect(std::ranges::none_of((*image)->imports, may_be_built_in), "built-ins are no imports");
  }
}

const FuzzTarget spirv_target("spirv", fuzz_spirv);

} // namespace
} // namespace syclcache::fuzz
