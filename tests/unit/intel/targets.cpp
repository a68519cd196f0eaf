#include "intel/targets.hpp"
#include "os/text.hpp"
#include "support/catch.hpp"

namespace syclcache::test {

using test::contains;

namespace {

std::string name_for(std::uint32_t ip_version, std::uint32_t pci_id) {
  const Target* target = target_of_device(ip_version, pci_id);
  return target != nullptr ? std::string(target->name) : "unknown";
}

} // namespace

TEST_CASE("an IP version names the target whatever the revision") {
  CHECK(name_for(0x030f0007, 0) == "intel_gpu_pvc");
  CHECK(name_for(0x030f0003, 0) == "intel_gpu_pvc");
  CHECK(name_for(0x030f4007, 0) == "intel_gpu_pvc_vg");
  CHECK(name_for(0x05004004, 0) == "intel_gpu_bmg_g21");
  CHECK(name_for(0x3fc00000, 0x0bd5) == "unknown");
  CHECK(dotted_ip_version(0x030dc008) == "12.55.8");
}

TEST_CASE("with an old driver the PCI id names the target") {
  CHECK(name_for(0x0c0801, 0x0bd5) == "intel_gpu_pvc");
  CHECK(name_for(0, 0x0bdb) == "intel_gpu_pvc");
  CHECK(name_for(0, 0x0bd4) == "intel_gpu_pvc_vg");
  CHECK(name_for(0x0c0701, 0x56a5) == "intel_gpu_acm_g11");
  CHECK(name_for(0, 0x0bdc) == "unknown");
  CHECK(name_for(0, 0) == "unknown");
  CHECK(dotted_ip_version(0x0c0801) == "12.8.1");
}

TEST_CASE("no spelling or id belongs to two targets") {
  for (const Target& target : all_targets()) {
    CAPTURE(target.name);
    CHECK(&parse_target(target.name) == &target);
    CHECK(&parse_target(target.ocloc_name) == &target);
    CHECK(&parse_target(dotted_ip_version(target.ip_version)) == &target);
    for (const std::string& alias : split(target.aliases, " ")) {
      CHECK(&parse_target("intel_gpu_" + alias) == &target);
    }
    for (const std::string& id : split(target.pci_ids, " -")) {
      CHECK(target_of_device(0, static_cast<std::uint32_t>(parse_unsigned(id, 16).value())) ==
            &target);
    }
  }
  CHECK(parse_target("intel_gpu_12_60_7").name == "intel_gpu_pvc");
  CHECK(parse_target("DG2-G10").name == "intel_gpu_acm_g10");
}

TEST_CASE("in a key, the PCI id names the target, since an old driver's version may be another's") {
  CHECK(target_of_device("12.0.1", "0x4905") == target_named("dg1"));
  CHECK(target_of_device("12.60.7", "0x0000") == target_named("pvc"));
  CHECK(target_of_device("12.60.7", "") == nullptr);
}

TEST_CASE("a wrong target gets advice") {
  CHECK_THROWS_WITH(parse_target("intel_gpu_pcv"), contains("Did you mean 'intel_gpu_pvc'?"));
  CHECK_THROWS_WITH(parse_target("bmg"), contains("intel_gpu_bmg_g21, intel_gpu_bmg_g31"));
  for (const char* text : {"", "nvidia_gpu_sm_90", "12.60", "12.316.7", "1036.60.7", "12.60.x"}) {
    CHECK_THROWS_WITH(parse_target(text), contains("one of bdw, skl"));
  }
}

TEST_CASE("every name of DPC++ means the architecture that DPC++ gives it") {
  const std::pair<const char*, std::uint32_t> architectures[] = {
      {"bdw", 0x02000000},
      {"skl", 0x02400009},
      {"kbl", 0x02404009},
      {"cfl", 0x02408009},
      {"apl bxt", 0x0240c000},
      {"glk", 0x02410000},
      {"whl", 0x02414000},
      {"aml", 0x02418000},
      {"cml", 0x0241c000},
      {"icllp icl", 0x02c00000},
      {"ehl jsl", 0x02c08000},
      {"tgllp tgl", 0x03000000},
      {"rkl", 0x03004000},
      {"adl_s rpl_s", 0x03008000},
      {"adl_p", 0x0300c000},
      {"adl_n", 0x03010000},
      {"dg1", 0x03028000},
      {"acm_g10 dg2_g10", 0x030dc008},
      {"acm_g11 dg2_g11", 0x030e0005},
      {"acm_g12 dg2_g12", 0x030e4000},
      {"pvc", 0x030f0007},
      {"pvc_vg", 0x030f4007},
      {"mtl_u mtl_s arl_u arl_s", 0x03118004},
      {"mtl_h", 0x0311c004},
      {"arl_h", 0x03128004},
      {"bmg_g21", 0x05004004},
      {"bmg_g31", 0x05008000},
      {"lnl_m", 0x05010004},
      {"ptl_h", 0x07800004},
      {"ptl_u", 0x07804001},
      {"wcl", 0x0780c000},
  };
  for (const auto& [names, ip_version] : architectures) {
    const std::vector<std::string> spellings = split(names, " ");
    CHECK(name_for(ip_version, 0) == "intel_gpu_" + spellings.front());
    for (const std::string& name : spellings) {
      CHECK(target_named("intel_gpu_" + name) == target_of_device(ip_version, 0));
    }
  }
}

TEST_CASE("code runs on just these other architectures") {
  std::vector<std::string> pairs;
  for (const Target& code : all_targets()) {
    for (const Target& device : all_targets()) {
      if (is_compatible(code.ip_version, device.ip_version)) {
        pairs.push_back(concat(code.ocloc_name, '>', device.ocloc_name));
      }
    }
  }
  CHECK(join(pairs, " ") == "acm-g10>acm-g11 acm-g10>acm-g12 mtl-s>mtl-p bmg-g21>bmg-g31 "
                            "bmg-g21>lnl-m ptl-h>ptl-u ptl-h>wcl ptl-h>nvl-s ptl-h>nvl-u");
}

TEST_CASE("a device's architecture is its IP version, or else that of its PCI id") {
  CHECK(architecture_of_device(0x3fc00000, 0x0bd5) == 0x3fc00000);
  CHECK(architecture_of_device(0x0c0801, 0x0bd5) == 0x030f0007);
  CHECK(architecture_of_device(0x0c0801, 0xffff) == 0);
}

} // namespace syclcache::test
