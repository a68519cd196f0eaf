#pragma once

#include "admin/dpcpp/item_files.hpp"
#include "os/text.hpp"
#include "unit/binaries.hpp"

// The files of an item in DPC++'s persistent cache.
namespace syclcache::test {

inline std::string number(std::uint64_t value) {
  return std::string(bytes_of(value));
}

inline std::string record(std::string_view bytes) {
  return concat(number(bytes.size()), bytes);
}

inline const std::vector<std::uint32_t> kernel_k = {15, 6, 1, 'k'};
inline const std::string some_binary = "a binary of some driver";

struct Item {
  std::string device = "Other OpenCL/A/B chip/OpenCL 3.0 /7.1";
  std::string options = "-g";
  std::string images = module_of({kernel_k});

  std::string folder() const {
    using admin::dpcpp::folder_name_for;
    return concat(folder_name_for(device), '/', folder_name_for(images), '/', folder_name_for(""),
                  '/', folder_name_for(options), '/');
  }
  std::string source() const {
    return record(device) + record(options) + record("") + record(images);
  }
};

} // namespace syclcache::test
