#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace syclcache {

/// An architecture of Intel GPUs. Its revisions are one target.
struct Target {
  /// As DPC++ spells it: "intel_gpu_pvc".
  std::string_view name;
  /// Other names, from DPC++ and ocloc, without "intel_gpu_" and separated by spaces.
  std::string_view aliases;
  /// That of the revision that is sold, packed as drivers report it.
  std::uint32_t ip_version;
  /// For an ocloc that does not know the IP version.
  std::string_view ocloc_name;
  /// Hexadecimal ids and ranges, separated by spaces.
  std::string_view pci_ids;
};

/// Oldest first.
std::span<const Target> all_targets();

/// Null if the device is unknown. Old drivers report no IP version, or one in another encoding;
/// then the PCI device id decides.
const Target* target_of_device(std::uint32_t ip_version, std::uint32_t pci_id);

/// The same by a key's `device.architecture` and `device.id`. The text of a version does not show
/// its encoding, so here the id comes first.
const Target* target_of_device(std::string_view architecture, std::string_view id);

/// Either of Ponte Vecchio's two architectures.
bool is_pvc(const Target& target);

/// "12.60.7". An old driver's encoding is spelt as that driver means it.
std::string dotted_ip_version(std::uint32_t ip_version);

/// Accepts a name or an alias with or without "intel_gpu_", in either case and with '-' for '_', or
/// an IP version. Throws std::invalid_argument with a suggestion, or with what is accepted.
const Target& parse_target(std::string_view text);

/// As parse_target(), but null for what is not a target.
const Target* target_named(std::string_view text);

/// Whether two packed IP versions differ in their revision at most.
bool is_same_architecture(std::uint32_t ip_version, std::uint32_t other);

/// Whether current drivers load code for one architecture on a device of another.
bool is_compatible(std::uint32_t code_ip_version, std::uint32_t device_ip_version);

/// The packed IP version of a device, also one that is too new for the table; 0 if it is unknown.
std::uint32_t architecture_of_device(std::uint32_t ip_version, std::uint32_t pci_id);

/// The targets in the product family that a zebin names; none if we do not know the family.
std::vector<const Target*> targets_of_family(std::uint32_t product_family);

} // namespace syclcache
