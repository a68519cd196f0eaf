#include "intel/foreign_binary.hpp"

#include "image/spirv.hpp"
#include "intel/options.hpp"
#include "intel/targets.hpp"
#include "intel/zebin.hpp"
#include "os/text.hpp"

#include <algorithm>

// The rules here come from the source of the driver's releases 22.43 to 26.31.
namespace syclcache {
namespace {

/// The build number of the first release of the driver that has each behaviour.
namespace first_build {
/// It compares a zebin's IP version with the GPU's, and no longer just its product family.
constexpr std::uint64_t reading_ip_version = 26032;
/// It makes a zebin without being asked.
constexpr std::uint64_t making_zebins = 26241;
/// OpenCL refuses code with bindless addressing.
constexpr std::uint64_t refusing_bindless = 29735;
/// It takes code for a compatible architecture.
constexpr std::uint64_t taking_compatible = 31740;
/// Level Zero passes on the internal options that follow from the program's flags.
constexpr std::uint64_t reading_flags = 31740;
/// It refuses older code for Xe3, which assumes another policy of the first-level cache.
constexpr std::uint64_t checking_cache_policy = 37435;
/// It reads a zebin's specialization constants.
constexpr std::uint64_t reading_constants = 38308;
/// It refuses all patch tokens.
constexpr std::uint64_t refusing_patch_tokens = 38308;
} // namespace first_build

/// The line that the driver logs when it compiles a foreign binary, and the option against that.
constexpr std::string_view recompilation_warning =
    "warning: module got recompiled from IR because provided native binary is incompatible with "
    "underlying device and/or driver [-Wrecompiled-from-ir]";
constexpr std::string_view no_recompilation_warning = "-Wno-recompiled-from-ir";

constexpr std::uint32_t ip_version_of(std::uint64_t major, std::uint64_t minor,
                                      std::uint64_t revision) {
  return static_cast<std::uint32_t>(major << 22 | minor << 14 | revision);
}

/// A family of GPUs, as the driver tells them apart.
struct GpuFamily {
  /// The name by which the driver looks for a member of an archive.
  std::string_view name;
  /// The number by which patch tokens name the generation.
  std::uint32_t core_family;
  std::string_view targets;
  /// The family whose member current drivers try next.
  std::string_view fallback;
};

constexpr GpuFamily gpu_families[] = {
    {"bdw", 11, "bdw"},
    {"skl", 12, "skl"},
    {"kbl", 12, "kbl aml"},
    {"cfl", 12, "cfl whl cml"},
    {"bxt", 12, "apl"},
    {"glk", 12, "glk"},
    {"icllp", 15, "icllp"},
    {"ehl", 15, "ehl"},
    {"tgllp", 18, "tgllp"},
    {"rkl", 18, "rkl"},
    {"adls", 18, "adl_s"},
    {"adlp", 18, "adl_p"},
    {"adln", 18, "adl_n"},
    {"dg1", 18, "dg1"},
    {"dg2", 0xc07, "acm_g10 acm_g11 acm_g12"},
    {"mtl", 0xc07, "mtl_u mtl_h"},
    {"arl", 0xc07, "arl_h"},
    {"pvc", 0xc08, "pvc pvc_vg"},
    {"bmg", 0xc09, "bmg_g21 bmg_g31"},
    {"lnl", 0xc09, "lnl_m", "bmg"},
    {"ptl", 0x1e00, "ptl_h ptl_u wcl"},
};

/// Returns the GPU's family, which has no name if ocloc names no member after it.
GpuFamily family_of(const GpuDriver& driver) {
  const Target* target = target_of_device(driver.ip_version, 0);
  for (const GpuFamily& family : gpu_families) {
    for (const std::string& name : split(family.targets, " ")) {
      if (target != nullptr && target->name == concat("intel_gpu_", name)) {
        return family;
      }
    }
  }
  return {};
}

bool is_sold_revision(std::uint32_t ip_version) {
  const Target* target = target_of_device(ip_version, 0);
  return target != nullptr && target->ip_version == ip_version;
}

bool is_for_gpu(const ZebinTarget& code, const GpuDriver& driver) {
  if (code.ip_version != 0 && driver.build >= first_build::reading_ip_version) {
    return code.ip_version == driver.ip_version ||
           (driver.build >= first_build::taking_compatible &&
            is_compatible(code.ip_version, driver.ip_version) &&
            is_sold_revision(code.ip_version) && is_sold_revision(driver.ip_version));
  }
  return is_same_architecture(code.ip_version, driver.ip_version) ||
         std::ranges::any_of(targets_of_family(code.product_family), [&](const Target* target) {
           return is_same_architecture(target->ip_version, driver.ip_version);
         });
}

bool has_bindless_argument(std::string_view info) {
  constexpr std::string_view mode = " bindless\n";
  for (auto at = info.find(mode); at != std::string_view::npos; at = info.find(mode, at + 1)) {
    const std::size_t end = info.find_last_not_of(' ', at) + 1;
    if (info.substr(0, end).ends_with("addrmode:")) {
      return true;
    }
  }
  return false;
}

/// Whether the driver compiles a zebin again although it is for the right GPU.
bool is_unwanted(const BinaryContents& zebin, const GpuDriver& driver) {
  constexpr std::uint32_t xe3 = ip_version_of(30, 0, 0);
  constexpr std::uint32_t xe3p = ip_version_of(35, 0, 0);
  constexpr std::uint32_t last_info_with_old_policy = 60;
  if (driver.ip_version >= xe3p) {
    return false;
  }
  if (driver.api == Api::OpenCl && driver.build >= first_build::refusing_bindless &&
      has_bindless_argument(zebin.info)) {
    return true;
  }
  return driver.ip_version >= xe3 && driver.build >= first_build::checking_cache_policy &&
         zebin.info_version != 0 && zebin.info_version <= last_info_with_old_policy;
}

bool has_code_for(const BinaryContents& binary, const GpuDriver& driver) {
  if (binary.is_zebin) {
    return is_for_gpu(binary.target, driver);
  }
  return binary.core_family != 0 && driver.build < first_build::refusing_patch_tokens &&
         binary.core_family == family_of(driver).core_family;
}

/// Returns the members that the driver tries, in its order. It knows them by how their names start.
/// It also tries a name with the GPU's stepping, which we do not know and ocloc no longer writes.
std::vector<std::string_view> candidates_among(const std::vector<ArchiveMember>& members,
                                               const GpuDriver& driver) {
  const std::string version = dotted_ip_version(driver.ip_version);
  const GpuFamily family = family_of(driver);
  std::vector<std::string_view> candidates;
  for (const std::string_view name :
       {std::string_view(version), std::string_view(version).substr(0, version.rfind('.')),
        family.name, driver.build >= first_build::taking_compatible ? family.fallback : ""}) {
    const std::string start = concat("64.", name);
    const auto found = std::ranges::find_if(
        members, [&](const ArchiveMember& member) { return member.name.starts_with(start); });
    if (!name.empty() && found != members.end()) {
      candidates.push_back(found->bytes);
    }
  }
  return candidates;
}

/// Returns the part of an archive that the driver compiles, or nothing if it loads a member.
std::optional<BinaryContents> member_to_compile(std::string_view archive, const GpuDriver& driver) {
  const std::vector<ArchiveMember> members = members_of_archive(archive);
  const auto generic = [&] {
    const auto found = std::ranges::find(members, generic_member, &ArchiveMember::name);
    return found != members.end() ? contents_of_binary(found->bytes) : BinaryContents();
  };
  std::optional<BinaryContents> first_with_spirv;
  for (const std::string_view candidate : candidates_among(members, driver)) {
    BinaryContents member = contents_of_binary(candidate);
    if (has_code_for(member, driver)) {
      if (!is_unwanted(member, driver)) {
        return std::nullopt;
      }
      // ocloc leaves the SPIR-V out of the members if it has a generic one. Their options count.
      member.spirv = member.spirv.empty() ? generic().spirv : member.spirv;
      return member;
    }
    if (!first_with_spirv && !member.spirv.empty()) {
      first_with_spirv = std::move(member);
    }
  }
  return first_with_spirv ? std::move(*first_with_spirv) : generic();
}

std::optional<BinaryContents> part_to_compile(std::string_view binary, const GpuDriver& driver) {
  if (is_archive(binary)) {
    return member_to_compile(binary, driver);
  }
  if (!starts_as_gpu_binary(binary)) {
    return std::nullopt;
  }
  BinaryContents contents = contents_of_binary(binary);
  const bool is_loaded = has_code_for(contents, driver) && !is_unwanted(contents, driver);
  return is_loaded ? std::nullopt : std::optional(std::move(contents));
}

bool mentions_option(std::string_view options, std::string_view option) {
  return options.find(option) != std::string_view::npos;
}

void append_option(std::string& options, std::string_view option) {
  options += concat(options.empty() ? "" : " ", option);
}

/// Turns a binary's options into the flags of an ordinary module that gives the same code. The
/// driver will respell the optimisation level in those, so it gets its first spelling back. Of the
/// flags of the program's own call, the driver heeds only those that become internal options.
void adapt_to_level_zero(Recompilation& compile, const GpuDriver& driver, std::string_view flags) {
  std::string& options = compile.request.options;
  constexpr std::string_view level = option_spelling(BuildOption::OptimisationLevel);
  if (const std::size_t at = options.find(concat(level, 'O')); at != std::string::npos) {
    options.erase(at + level.size(), 1);
  }
  for (const OptionRow& row : option_table::rows) {
    if (driver.build >= first_build::reading_flags && row.is_for(Api::LevelZero) &&
        row.has_any(option_table::InternalInLink) && mentions_option(flags, row.spelling) &&
        !mentions_option(options, row.spelling)) {
      append_option(options, row.spelling);
    }
  }
  // The driver acts on these among a program's flags, and not among a binary's options.
  constexpr std::string_view profiling = "-zet-profile-flags";
  constexpr std::string_view register_count = "-ze-exp-register-file-size";
  if (mentions_option(flags, profiling) || mentions_option(options, profiling) ||
      mentions_option(options, register_count)) {
    compile.why_unknown = concat("the driver compiles the SPIR-V inside a binary, with ", profiling,
                                 " or ", register_count);
  }
}

/// The binary has eight bytes for each constant, of which the compiler reads as many as it needs.
void add_constants(Recompilation& compile, const BinaryContents& binary) {
  const auto declared = spirv_constants(binary.spirv);
  Constants constants;
  for (const auto& [id, value] : binary.constants) {
    const auto declaration = declared.find(id);
    if (declaration == declared.end() || declaration->second.size > sizeof value) {
      compile.why_unknown = concat("the driver compiles the SPIR-V inside a binary, which has no "
                                   "single type for the binary's specialization constant ",
                                   id);
      return;
    }
    constants[id] = bytes_of(value).substr(0, declaration->second.size);
  }
  compile.request.constants = canonical_constants(binary.spirv, std::move(constants));
}

std::uint64_t build_in(std::string_view number) {
  return parse_unsigned(number).value_or(GpuDriver().build);
}

} // namespace

GpuDriver gpu_driver_of(const DeviceIdentity& device) {
  GpuDriver driver{.api = device.api,
                   .build = build_in(driver_build_number(device.driver_version))};
  // Only Intel's GPUs have an id.
  const std::vector<std::string> parts = split(device.architecture, ".");
  if (!device.id.empty() && parts.size() == 3) {
    const auto part = [&](std::size_t index) { return parse_unsigned(parts[index]).value_or(0); };
    driver.ip_version = ip_version_of(part(0), part(1), part(2));
  }
  // Old drivers number the architectures differently.
  const auto targets = all_targets();
  if (const auto target = std::ranges::find(targets, device.target, &Target::name);
      target != targets.end() && !is_same_architecture(target->ip_version, driver.ip_version)) {
    driver.ip_version = target->ip_version;
  }
  return driver;
}

GpuDriver gpu_driver_of(const TargetIdentity& target) {
  const Target* known = target_named(target.target);
  return {target.api, known != nullptr ? known->ip_version : 0, build_in(target.driver_build)};
}

std::optional<Recompilation> recompilation_of(std::string_view binary, const GpuDriver& driver,
                                              std::string_view options) try {
  const auto part = driver.ip_version != 0 ? part_to_compile(binary, driver) : std::nullopt;
  if (!part || !is_spirv(part->spirv)) {
    return std::nullopt;
  }
  // A driver crashes on a module that is cut short, and should not do so in our call.
  check_spirv_lengths(part->spirv);
  const std::string_view recorded = part->options.substr(0, part->options.find('\0'));
  Recompilation compile{.request = {.image = Image::borrowing(ImageFormat::Spirv, part->spirv),
                                    .options = std::string(recorded)}};
  if (!mentions_option(driver.api == Api::OpenCl ? recorded : options, no_recompilation_warning)) {
    compile.warning = recompilation_warning;
  }
  if (part->is_zebin && driver.build < first_build::making_zebins) {
    append_option(compile.request.options, "-cl-intel-allow-zebin");
  }
  if (driver.api == Api::LevelZero) {
    adapt_to_level_zero(compile, driver, options);
  }
  if (!part->constants.empty() && driver.build >= first_build::reading_constants) {
    add_constants(compile, *part);
  }
  return compile;
} catch (const FormatError&) {
  return std::nullopt;
}

std::string log_after(std::string_view warning, std::string_view log) {
  return concat(warning, warning.empty() || log.empty() ? "" : "\n", log);
}

bool lacks_code_for(std::string_view binary, const GpuDriver& driver) {
  const auto part = part_to_compile(binary, driver);
  return part && !has_code_for(*part, driver);
}

bool may_be_foreign(std::string_view binary) {
  return is_archive(binary) || starts_as_gpu_binary(binary);
}

} // namespace syclcache
