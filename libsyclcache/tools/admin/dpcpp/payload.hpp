#pragma once

#include "admin/dpcpp/item_files.hpp"
#include "intel/zebin.hpp"

#include <string>
#include <string_view>
#include <vector>

// The code inside an item. These throw FormatError for code that is not well formed.
namespace syclcache::admin::dpcpp {

/// DPC++ stores whatever a driver hands it, so a format that we do not know passes, unless the
/// driver is known to have no other.
void check_binary(std::string_view binary, bool is_from_intel_driver);

/// For the images of a key.
void check_images(std::string_view images);

/// What a listing says of some code.
struct Labels {
  std::vector<std::string> kernels;
  ZebinTarget built_for;
};

/// Of a large SPIR-V module or zebin, it reads only the parts with names and notes. Of a large link
/// that is the first module alone, so the binary is asked too.
Labels read_labels(const os::File& file, Extent code);

} // namespace syclcache::admin::dpcpp
