#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The table of Intel's GPU architectures. Hardware is identified by its IP version, such as 12.60.7
// (major version, minor version, revision), which drivers report packed into 32 bits. ocloc is
// Intel's offline compiler.
namespace syclcache {

/// An architecture of Intel GPUs. All of its revisions count as one target.
struct Target {
  /// The name as DPC++ spells it, such as "intel_gpu_pvc".
  std::string_view name;
  /// Other names, from DPC++ and ocloc, without "intel_gpu_" and separated by spaces.
  std::string_view aliases;
  /// The packed IP version of the revision that is sold.
  std::uint32_t ip_version;
  /// The name to give to an ocloc that does not know the IP version.
  std::string_view ocloc_name;
  /// The PCI device ids, as hexadecimal numbers and ranges that are separated by spaces.
  std::string_view pci_ids;
};

/// Returns all targets, oldest first.
std::span<const Target> all_targets();

/// Returns the target of a device, or null if it is unknown. Old drivers report no IP version, or
/// one in another encoding; then the PCI device id decides.
const Target* target_of_device(std::uint32_t ip_version, std::uint32_t pci_id);

/// Returns the target for a key's `device.architecture` and `device.id`, or null. The text of a
/// version does not show its encoding, so here the id is tried first.
const Target* target_of_device(std::string_view architecture, std::string_view id);

/// Returns whether the target is one of the two architectures of Ponte Vecchio (PVC).
bool is_pvc(const Target& target);

/// Formats a packed IP version, as in "12.60.7". An old driver's encoding is decoded as that driver
/// means it.
std::string dotted_ip_version(std::uint32_t ip_version);

/// Parses an IP version, or a name or alias with or without "intel_gpu_", in either case and with
/// '-' or '_'. Throws std::invalid_argument, whose text suggests a target or lists what is
/// accepted.
const Target& parse_target(std::string_view text);

/// Parses the text as parse_target() does, but returns null if it is not a target.
const Target* target_named(std::string_view text);

/// Returns whether two packed IP versions differ at most in their revision.
bool is_same_architecture(std::uint32_t ip_version, std::uint32_t other);

/// Returns whether current drivers load code for one architecture on a device of another.
bool is_compatible(std::uint32_t code_ip_version, std::uint32_t device_ip_version);

/// Returns the packed IP version of a device, even one that is too new for the table, or 0 if it is
/// unknown.
std::uint32_t architecture_of_device(std::uint32_t ip_version, std::uint32_t pci_id);

/// Returns the third number of a driver's or ocloc's version, or an empty string if there is none:
/// "39122" for "26.27.039122", and also for the hotfix "26.27.39122.4". It is the only part of a
/// version that OpenCL, Level Zero and ocloc have in common.
std::string driver_build_number(std::string_view version);

/// Returns the targets in the product family that a GPU binary names, or none if the family is
/// unknown.
std::vector<const Target*> targets_of_family(std::uint32_t product_family);

} // namespace syclcache
