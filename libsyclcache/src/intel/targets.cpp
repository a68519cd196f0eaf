#include "intel/targets.hpp"

#include "os/text.hpp"

#include <algorithm>
#include <stdexcept>

namespace syclcache {
namespace {

constexpr std::string_view name_prefix = "intel_gpu_";

// An IP version has 10 bits of major version, 8 of minor version, 8 reserved, and 6 of revision.
constexpr unsigned major_shift = 22;
constexpr unsigned minor_shift = 14;
constexpr std::uint32_t max_major = 0x3ff;
constexpr std::uint32_t max_minor = 0xff;
constexpr std::uint32_t max_revision = 0x3f;

constexpr std::uint32_t ip(std::uint64_t major, std::uint64_t minor, std::uint64_t revision) {
  return static_cast<std::uint32_t>(major << major_shift | minor << minor_shift | revision);
}

constexpr Target targets[] = {
    {"intel_gpu_bdw", "", ip(8, 0, 0), "bdw", ""},
    {"intel_gpu_skl", "", ip(9, 0, 9), "skl", ""},
    {"intel_gpu_kbl", "", ip(9, 1, 9), "kbl", ""},
    {"intel_gpu_cfl", "", ip(9, 2, 9), "cfl", ""},
    {"intel_gpu_apl", "bxt", ip(9, 3, 0), "apl", ""},
    {"intel_gpu_glk", "", ip(9, 4, 0), "glk", ""},
    {"intel_gpu_whl", "", ip(9, 5, 0), "whl", ""},
    {"intel_gpu_aml", "", ip(9, 6, 0), "aml", ""},
    {"intel_gpu_cml", "", ip(9, 7, 0), "cml", ""},
    {"intel_gpu_icllp", "icl", ip(11, 0, 0), "icllp", ""},
    {"intel_gpu_ehl", "jsl", ip(11, 2, 0), "ehl", ""},
    {"intel_gpu_tgllp", "tgl", ip(12, 0, 0), "tgllp", "9A40 9A49 9A59 9A60 9A68 9A70 9A78"},
    {"intel_gpu_rkl", "", ip(12, 1, 0), "rkl", "4C80 4C8A-4C8C 4C90 4C9A"},
    {"intel_gpu_adl_s", "rpl_s", ip(12, 2, 0), "adl-s",
     "4680 4682 4688 468A 468B 4690 4692 4693 A780-A783 A788-A78B"},
    {"intel_gpu_adl_p", "rpl_p", ip(12, 3, 0), "adl-p",
     "4626 4628 462A 46A0 46A1 46A3 46A6 46A8 46AA 46B0 46B1 46B3 46C0 46C1 46C3 A720 A721 A7A0 "
     "A7A1 A7A8-A7AD"},
    {"intel_gpu_adl_n", "", ip(12, 4, 0), "adl-n", "46D0-46D4"},
    {"intel_gpu_dg1", "", ip(12, 10, 0), "dg1", "4905-4909"},
    {"intel_gpu_acm_g10", "dg2_g10 ats_m150", ip(12, 55, 8), "acm-g10",
     "4F80-4F84 5690-5692 56A0-56A2 56AF 56BE 56BF 56C0 56C2"},
    {"intel_gpu_acm_g11", "dg2_g11 ats_m75", ip(12, 56, 5), "acm-g11",
     "4F87 4F88 5693-5695 56A5 56A6 56B0 56B1 56BA-56BD 56C1"},
    {"intel_gpu_acm_g12", "dg2_g12", ip(12, 57, 0), "acm-g12",
     "4F85 4F86 5696 5697 56A3 56A4 56B2 56B3"},
    {"intel_gpu_pvc", "", ip(12, 60, 7), "pvc", "0B69 0B6E 0BD0 0BD5-0BDB"},
    {"intel_gpu_pvc_vg", "pvc_xt_c0_vg", ip(12, 61, 7), "pvc-vg", "0BD4"},
    {"intel_gpu_mtl_u", "mtl_s arl_u arl_s", ip(12, 70, 4), "mtl-s", "7D40 7D41 7D45 7D67"},
    {"intel_gpu_mtl_h", "mtl_p", ip(12, 71, 4), "mtl-p", "7D55 7DD5"},
    {"intel_gpu_arl_h", "xe_lpgplus_b0", ip(12, 74, 4), "arl-h", "7D51 7DD1"},
    {"intel_gpu_bmg_g21", "", ip(20, 1, 0), "bmg-g21", "E202 E209 E20B-E20D E210-E212 E215 E216"},
    {"intel_gpu_bmg_g31", "", ip(20, 2, 0), "bmg-g31", "E220-E223"},
    {"intel_gpu_lnl_m", "", ip(20, 4, 4), "lnl-m", "6420 64A0 64B0"},
    {"intel_gpu_ptl_h", "", ip(30, 0, 4), "ptl-h", "B080-B087 B08F B0A0 B0B0"},
    {"intel_gpu_ptl_u", "", ip(30, 1, 0), "ptl-u", "B090"},
    {"intel_gpu_wcl", "", ip(30, 3, 1), "wcl", "FD80 FD81"},
    {"intel_gpu_nvl_s", "", ip(30, 4, 4), "nvl-s", "D740 D743 D744"},
    {"intel_gpu_nvl_u", "", ip(30, 5, 4), "nvl-u", "D741 D742 D745"},
    {"intel_gpu_nvl_p", "", ip(35, 10, 4), "nvl-p", "D74A D74B D750-D757 D75F"},
    {"intel_gpu_cri", "", ip(35, 11, 0), "cri", "674C-6750"},
};

/// Code for the first architecture of each pair runs on the second.
constexpr std::pair<std::uint32_t, std::uint32_t> compatible_pairs[] = {
    {ip(12, 55, 8), ip(12, 56, 5)}, {ip(12, 55, 8), ip(12, 57, 0)}, {ip(12, 70, 4), ip(12, 71, 4)},
    {ip(20, 1, 0), ip(20, 2, 0)},   {ip(20, 1, 0), ip(20, 4, 4)},   {ip(30, 0, 4), ip(30, 1, 0)},
    {ip(30, 0, 4), ip(30, 3, 1)},   {ip(30, 0, 4), ip(30, 4, 4)},   {ip(30, 0, 4), ip(30, 5, 4)},
};

/// The product families of compilers that put no IP version in a zebin.
constexpr std::pair<std::uint32_t, std::string_view> families[] = {
    {29, "tgllp"},
    {1210, "dg1"},
    {1270, "acm_g10 acm_g11 acm_g12"},
    {1271, "pvc pvc_vg"},
};

/// Drivers before 23.09 give each part a byte, and number the architectures differently.
bool is_old_encoding(std::uint32_t version) {
  return version < targets[0].ip_version;
}

template <class Predicate>
const Target* find_target(Predicate predicate) {
  const Target* found = std::find_if(std::begin(targets), std::end(targets), predicate);
  return found != std::end(targets) ? found : nullptr;
}

const Target* target_of_ip_version(std::uint32_t version) {
  return find_target(
      [version](const Target& target) { return is_same_architecture(target.ip_version, version); });
}

bool has_pci_id(const Target& target, std::uint32_t id) {
  const std::vector<std::string> ranges = split(target.pci_ids, " ");
  return std::any_of(ranges.begin(), ranges.end(), [id](const std::string& range) {
    const std::vector<std::string> ends = split(range, "-");
    return parse_unsigned(ends.front(), 16) <= id && id <= parse_unsigned(ends.back(), 16);
  });
}

/// Returns the target's name and aliases, without "intel_gpu_".
std::vector<std::string> names_of(const Target& target) {
  return split(concat(target.name.substr(name_prefix.size()), ' ', target.aliases), " ");
}

/// Returns the target for an IP version that is spelt like "12_60_7", or null.
const Target* target_of_numbers(std::string_view text) {
  const std::vector<std::string> parts = split(text, "_");
  if (parts.size() != 3) {
    return nullptr;
  }
  const auto number = [&](std::size_t index) {
    return parse_unsigned(parts[index]).value_or(UINT64_MAX);
  };
  const bool fits = number(0) <= max_major && number(1) <= max_minor && number(2) <= max_revision;
  return fits ? target_of_ip_version(ip(number(0), number(1), number(2))) : nullptr;
}

/// Returns the text spelt as names_of() spells names.
std::string normalized(std::string_view text) {
  std::string word = to_lower(text);
  std::replace_if(word.begin(), word.end(), [](char c) { return c == '-' || c == '.'; }, '_');
  return word.starts_with(name_prefix) ? word.substr(name_prefix.size()) : word;
}

std::string advice_for(const std::string& word) {
  std::vector<std::string> spellings;
  std::vector<std::string> family;
  std::vector<std::string> short_names;
  for (const Target& target : targets) {
    short_names.push_back(names_of(target).front());
    for (const std::string& name : names_of(target)) {
      spellings.push_back(concat(name_prefix, name));
      if (name.starts_with(word + '_')) {
        family.push_back(spellings.back());
      }
    }
  }
  if (!family.empty()) {
    return concat(" It is a family; choose from ", join(family, ", "), '.');
  }
  return concat(did_you_mean(concat(name_prefix, word), spellings), " A target is ", name_prefix,
                "NAME or an IP version such as 12.60.7, and NAME is one of ",
                join(short_names, ", "), '.');
}

} // namespace

std::span<const Target> all_targets() {
  return targets;
}

const Target* target_of_device(std::uint32_t ip_version, std::uint32_t pci_id) {
  if (!is_old_encoding(ip_version)) {
    return target_of_ip_version(ip_version);
  }
  return find_target([pci_id](const Target& target) { return has_pci_id(target, pci_id); });
}

const Target* target_of_device(std::string_view architecture, std::string_view id) {
  const auto pci_id = id.starts_with("0x") ? parse_unsigned(id.substr(2), 16) : std::nullopt;
  if (!pci_id) {
    return nullptr;
  }
  const Target* by_id = target_of_device(0, static_cast<std::uint32_t>(*pci_id));
  return by_id != nullptr ? by_id : target_named(architecture);
}

bool is_pvc(const Target& target) {
  return target.name.starts_with("intel_gpu_pvc");
}

std::string dotted_ip_version(std::uint32_t ip_version) {
  if (is_old_encoding(ip_version)) {
    return concat(ip_version >> 16, '.', ip_version >> 8 & 0xff, '.', ip_version & 0xff);
  }
  return concat(ip_version >> major_shift, '.', ip_version >> minor_shift & max_minor, '.',
                ip_version & max_revision);
}

const Target& parse_target(std::string_view text) {
  if (const Target* target = target_named(text)) {
    return *target;
  }
  throw std::invalid_argument(
      concat("'", printable(text), "' is not a target.", advice_for(normalized(text))));
}

const Target* target_named(std::string_view text) {
  const std::string word = normalized(text);
  const Target* named = find_target([&word](const Target& target) {
    const std::vector<std::string> names = names_of(target);
    return std::find(names.begin(), names.end(), word) != names.end();
  });
  return named != nullptr ? named : target_of_numbers(word);
}

bool is_same_architecture(std::uint32_t ip_version, std::uint32_t other) {
  return ip_version >> minor_shift == other >> minor_shift;
}

bool is_compatible(std::uint32_t code_ip_version, std::uint32_t device_ip_version) {
  return std::any_of(std::begin(compatible_pairs), std::end(compatible_pairs), [=](auto pair) {
    return is_same_architecture(pair.first, code_ip_version) &&
           is_same_architecture(pair.second, device_ip_version);
  });
}

std::uint32_t architecture_of_device(std::uint32_t ip_version, std::uint32_t pci_id) {
  if (!is_old_encoding(ip_version)) {
    return ip_version;
  }
  const Target* target = target_of_device(ip_version, pci_id);
  return target != nullptr ? target->ip_version : 0;
}

std::string driver_build_number(std::string_view version) {
  const std::vector<std::string> parts = split(version, ".");
  const auto number = parts.size() >= 3 ? parse_unsigned(trim(parts[2])) : std::nullopt;
  // Level Zero reports the low 16 bits alone.
  return number ? concat(*number & 0xffff) : "";
}

std::vector<const Target*> targets_of_family(std::uint32_t product_family) {
  std::vector<const Target*> members;
  for (const auto& [family, names] : families) {
    if (family == product_family) {
      for (const std::string& name : split(names, " ")) {
        members.push_back(&parse_target(name));
      }
    }
  }
  return members;
}

} // namespace syclcache
