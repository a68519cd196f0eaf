#pragma once

#include <string_view>
#include <vector>

// The ar archives in which ocloc puts the binaries for several devices.
namespace syclcache {

struct ArchiveMember {
  /// Such as "64.12.60.7". Empty for a name that is too long for the member's header.
  std::string_view name;
  std::string_view bytes;
};

bool is_archive(std::string_view bytes);

/// Those that hold device code: not the padding, nor the intermediate code. Throws FormatError.
std::vector<ArchiveMember> binaries_in_archive(std::string_view archive);

} // namespace syclcache
