#pragma once

#include "os/elf.hpp"

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Reads the binaries of Intel's GPU driver. There are two formats, both ELF files: zebin, and an
// older container around a list of records that are called patch tokens. ocloc, Intel's offline
// compiler, also packs the binaries for several devices into an ar archive.
//
// The functions throw FormatError for a malformed binary of these formats. They do not look into
// other drivers' binaries.
namespace syclcache {

/// The first bytes of the patch tokens.
inline constexpr std::string_view patch_token_magic = "CTNI";
/// The first bytes of LLVM bitcode.
inline constexpr std::string_view bitcode_magic = "BC\xc0\xde";
/// The ELF type of the older container. Intel's CPU runtime uses it too.
inline constexpr std::uint16_t opencl_container_type = 0xff04;

/// The number of bytes that starts_as_gpu_binary() needs.
inline constexpr std::size_t gpu_binary_start_size = os::elf_kind_size;

/// Returns whether the bytes start as a zebin or as the GPU driver's older container.
bool starts_as_gpu_binary(std::string_view start);

/// Blanks the intermediate code that the binary was compiled from. A driver that dislikes a binary
/// compiles that code again, possibly with default specialization constants, and reports success.
/// Without it, the driver has to refuse. Nothing is changed if this throws.
void drop_embedded_ir(std::span<char> binary);

/// Returns a copy of a binary or of an archive in which a driver finds no intermediate code.
Buffer without_embedded_ir(std::string_view binary);

/// Returns whether this is a finished program in which drop_embedded_ir() leaves only machine code
/// and what is needed to load it. A binary with debug information or an unknown section does not
/// qualify, because those may quote the source.
bool is_machine_code_without_its_ir(std::string_view binary);

/// Returns the names of the kernels in the binary's order, or none for another driver's binary.
std::vector<std::string> native_kernel_names(std::string_view binary);

/// Returns the build options that the binary records. They are empty if it records none, as is the
/// case after a link.
std::string_view native_build_options(std::string_view binary);

/// Returns the size of a zebin's writable program-scope variables, or 0 for any other binary.
std::size_t zebin_variables_size(std::string_view binary);

/// The hardware that a zebin's notes name. A member is 0 if the notes do not give it.
struct ZebinTarget {
  std::uint32_t ip_version = 0;
  std::uint32_t product_family = 0;
};

ZebinTarget zebin_target(std::string_view binary);

/// What a driver learns from a binary in order to choose between its machine code and its SPIR-V.
struct BinaryContents {
  bool is_zebin = false;
  ZebinTarget target;
  /// The minor version of the format in which a zebin describes its kernels, or 0 if it is unknown.
  std::uint32_t info_version = 0;
  /// The text of that description, in YAML.
  std::string_view info;
  /// The generation of GPUs that a container's patch tokens are for, or 0 if it has none.
  std::uint32_t core_family = 0;

  /// These are what the code was compiled from. The SPIR-V is empty if the binary has none.
  std::string_view spirv;
  std::string_view options;
  std::map<std::uint32_t, std::uint64_t> constants;
};

/// Reads a zebin, or a container of an executable or of an object.
BinaryContents contents_of_binary(std::string_view binary);

/// One binary in an archive of ocloc's.
struct ArchiveMember {
  /// A name such as "64.12.60.7". It is empty if the name is too long for the member's header.
  std::string_view name;
  std::string_view bytes;
};

/// Returns whether the bytes start as an ar archive.
bool is_archive(std::string_view bytes);

/// The name of the member in which ocloc keeps the SPIR-V for all other GPUs.
inline constexpr std::string_view generic_member = "generic_ir";

/// Returns all members that are ELF files.
std::vector<ArchiveMember> members_of_archive(std::string_view archive);

/// Returns the members that hold machine code, leaving out padding and intermediate code.
std::vector<ArchiveMember> binaries_in_archive(std::string_view archive);

} // namespace syclcache
