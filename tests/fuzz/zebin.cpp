// The input is a binary of Intel's GPU driver, in any of its formats, or ocloc's archive of them.
#include "intel/zebin.hpp"
#include "fuzz/harness/target.hpp"
#include "intel/device_image.hpp"
#include "intel/foreign_binary.hpp"
#include "intel/targets.hpp"
#include "os/compression.hpp"

#include <algorithm>

namespace syclcache::fuzz {
namespace {

void check_blanking(std::string_view binary) {
  std::string blanked(binary);
  if (!accepts([&] { drop_embedded_ir(blanked); }) || !starts_as_gpu_binary(binary)) {
    expect(blanked == binary, "a binary that is malformed, or another driver's, is left alone");
    return;
  }
  expect(std::ranges::equal(binary, blanked,
                            [](char before, char after) { return after == before || after == 0; }),
         "blanking writes only zeros");
}

void check_binary(std::string_view binary) {
  check_blanking(binary);
  if (const auto names = attempt([&] { return native_kernel_names(binary); })) {
    expect(total_size(*names) <= binary.size() + (1U << 20), "names are bounded by the binary");
  }
  if (const auto notes = attempt([&] { return zebin_target(binary); })) {
    expect(starts_as_gpu_binary(binary) || notes->ip_version == 0, "only a zebin has a target");
    if (const Target* target = target_of_device(notes->ip_version, 0)) {
      expect(target_named(dotted_ip_version(notes->ip_version)) == target,
             "an IP version is spelt as it is read");
    }
  }
}

void check_recompilation(std::string_view input, const GpuDriver& driver) {
  const auto compile = recompilation_of(input, driver, {});
  if (!compile) {
    return;
  }
  expect(may_be_foreign(input) && lies_within(compile->request.image->bytes(), input),
         "the SPIR-V lies in its binary");
  if (const auto bare = attempt([&] { return without_embedded_ir(input); })) {
    expect(bare->size() == input.size() && bare->view() != input, "the SPIR-V is blanked");
  }
}

void fuzz_zebin(std::string_view input) {
  check_recompilation(input, {Api::LevelZero, parse_target("acm_g10").ip_version});
  check_recompilation(input, {Api::OpenCl, parse_target("pvc").ip_version, 24595});
  if (!is_archive(input)) {
    check_binary(input);
  } else if (const auto members = attempt([&] { return binaries_in_archive(input); })) {
    for (const ArchiveMember& member : *members) {
      expect(lies_within(member.name, input) && lies_within(member.bytes, input),
             "a member lies in its archive");
      check_binary(member.bytes);
    }
  }
  if (is_compressed(input)) {
    return;
  }
  const image_description description{.bytes = input, .format = image_format::native};
  if (const auto image = attempt([&] { return make_device_image(description); })) {
    expect((*image)->code.bytes() == input, "a native image is kept as it is");
    expect((*image)->has_unknown_target || !(*image)->built_for.empty(),
           "an image has a target, or says that it has none");
  }
}

const FuzzTarget zebin_fuzz_target("zebin", fuzz_zebin);

} // namespace
} // namespace syclcache::fuzz
