#pragma once

#include "admin/dpcpp/item_files.hpp"
#include "os/environment.hpp"
#include "precompile/dpcpp/options.hpp"
#include "precompile/recorded/records.hpp"

#include <string_view>
#include <vector>

// A key in DPC++'s cache says less than DPC++ told the driver. This works back to that.
namespace syclcache {

/// A key has the link options right after the compile options. They are taken to start where one
/// option visibly runs into another; without such a place, all are compile options.
DpcppOptions separate_dpcpp_options(std::string_view joined);

/// One record, without a name; or for a link, one for each order in which DPC++ may pass the
/// images. Throws std::runtime_error, with words for people, if there can be none.
std::vector<Record> records_for_dpcpp_key(const admin::dpcpp::Source& source,
                                          std::string_view images,
                                          const os::Environment& environment);

} // namespace syclcache
