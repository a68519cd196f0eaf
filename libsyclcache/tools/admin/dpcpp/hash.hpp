#pragma once

#include <string>
#include <string_view>

namespace syclcache::admin::dpcpp {

/// The folder that DPC++ makes for one part of a key: libstdc++'s `std::hash` of it, in decimal.
/// It is spelt out here so that it does not depend on the C++ library that we were built with.
std::string folder_name_for(std::string_view key_part);

} // namespace syclcache::admin::dpcpp
