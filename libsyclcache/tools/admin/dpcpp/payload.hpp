#pragma once

#include "admin/dpcpp/item_files.hpp"
#include "intel/zebin.hpp"

#include <string>
#include <string_view>
#include <vector>

// Checks and describes the code inside an item of DPC++'s cache. The functions throw FormatError
// for code that is not well formed.
namespace syclcache::admin::dpcpp {

/// Checks a driver's binary. DPC++ stores whatever a driver hands it, so an unknown format passes
/// unless the driver is Intel's, whose formats are all known.
void check_binary(std::string_view binary, bool is_from_intel_driver);

/// Checks the images that an item's key holds, which were the input of the build.
void check_images(std::string_view images);

/// The facts about some code that a listing shows.
struct Labels {
  std::vector<std::string> kernels;
  ZebinTarget built_for;
};

/// Reads the labels of the code in a part of a file. Of a large SPIR-V module or GPU binary it
/// reads only the parts with names and notes. Of a large link it sees only the first module, so
/// callers also read the labels of the item's binary.
Labels read_labels(const os::File& file, FileRange code);

} // namespace syclcache::admin::dpcpp
