#pragma once

#include <map>
#include <string>
#include <string_view>

namespace syclcache {

/// The paths of libraries, by name.
using LoaderCache = std::map<std::string, std::string, std::less<>>;

/// The x86-64 libraries in the bytes of an ld.so.cache, without variants for particular CPUs. Like
/// the loader, it makes do with what it can read.
LoaderCache parse_loader_cache(std::string_view bytes);

} // namespace syclcache
