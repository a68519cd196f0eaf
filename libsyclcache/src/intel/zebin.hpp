#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The binaries of Intel's GPU driver: zebin, and the older container around "patch tokens". One of
// these that is malformed is a FormatError; other drivers' binaries are not looked into.
namespace syclcache {

/// The start of the patch tokens.
inline constexpr std::string_view patch_token_magic = "CTNI";
/// The start of LLVM bitcode.
inline constexpr std::string_view bitcode_magic = "BC\xc0\xde";

/// Whether the first `gpu_binary_start_size` bytes are those of either format.
inline constexpr std::size_t gpu_binary_start_size = 20;
bool starts_as_gpu_binary(std::string_view start);

/// Blanks the intermediate code that the binary was compiled from. A driver that dislikes a binary
/// compiles that code again, possibly with default specialization constants, and reports success.
/// Without it, the driver has to refuse. Nothing is changed if this throws.
void drop_embedded_ir(std::span<char> binary);

/// Whether this is a finished program in which drop_embedded_ir() leaves only machine code and what
/// loading it needs. Debugging information may quote the source, and so may an unknown section.
bool is_machine_code_without_its_ir(std::string_view binary);

/// In the binary's order; none for other drivers' binaries.
std::vector<std::string> native_kernel_names(std::string_view binary);

/// The options that the binary says it was built with. Empty if it does not say, as after a link.
std::string_view native_build_options(std::string_view binary);

/// The bytes that a zebin's writable program-scope variables take; 0 for any other binary.
std::size_t zebin_variables_size(std::string_view binary);

/// What a zebin's notes say that it was built for. 0 stands for what they do not say.
struct ZebinTarget {
  std::uint32_t ip_version = 0;
  std::uint32_t product_family = 0;
};

ZebinTarget zebin_target(std::string_view binary);

} // namespace syclcache
