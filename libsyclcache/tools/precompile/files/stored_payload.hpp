#pragma once

#include "precompile/files/found_image.hpp"
#include "precompile/files/paged_file.hpp"

namespace syclcache {

/// What the first 64 bytes of uncompressed device code say that it is.
PayloadKind kind_of_payload(std::string_view start);

/// "spirv", "gpu-binary", "gpu-archive", "cpu-object", "bitcode" or "unknown".
std::string_view name_of(PayloadKind kind);

/// An image with its kind, its sizes and the means to read it. Only the start of the payload is
/// read now. Throws FormatError, or InvalidValue if it is too large.
FoundImage image_stored_at(PagedFile& file, std::uint64_t offset, std::uint64_t size);

} // namespace syclcache
