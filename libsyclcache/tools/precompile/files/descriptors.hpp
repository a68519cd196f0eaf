#pragma once

#include "precompile/files/found_image.hpp"
#include "precompile/files/host_elf.hpp"

namespace syclcache {

/// The function of DPC++'s runtime to which a file hands each descriptor when it is loaded.
inline constexpr std::string_view registration_function = "__sycl_register_lib";

/// The images of all of the file's descriptors, in the order of their addresses. Throws
/// FormatError for damage, and InvalidValue for an unknown version or a limit that is passed.
std::vector<FoundImage> read_described_images(HostElf& elf);

} // namespace syclcache
