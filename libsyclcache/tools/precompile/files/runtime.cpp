#include "precompile/files/runtime.hpp"

#include "os/text.hpp"
#include "precompile/files/host_elf.hpp"
#include "precompile/files/image_file.hpp"

#include <algorithm>

#include <boost/filesystem/operations.hpp>

namespace syclcache {

bool names_dpcpp_runtime(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("libsycl.so") || name.starts_with("libsycl-preview.so");
}

std::optional<DpcppRelease> dpcpp_release_of(const std::string& path) try {
  constexpr std::string_view signature = "Intel(R) oneAPI DPC++/C++ Compiler ";
  PagedFile file(path);
  std::optional<DpcppRelease> latest;
  for (const std::string& line : split(HostElf(file).comments(), std::string_view("\0", 1))) {
    const std::vector<std::string> numbers =
        split(line.starts_with(signature) ? line.substr(signature.size()) : "", ". ");
    const auto year = numbers.size() >= 2 ? parse_unsigned(numbers[0]) : std::nullopt;
    if (const auto update = year ? parse_unsigned(numbers[1]) : std::nullopt; year && update) {
      latest = std::max(latest.value_or(DpcppRelease()), DpcppRelease{*year, *update});
    }
  }
  return latest;
} catch (const std::runtime_error&) {
  // The loader needs no sections, so a file with damaged ones may still be good.
  return std::nullopt;
}

DpcppRuntime dpcpp_runtime_at(const std::string& path) {
  // The runtime learns its folder from the kernel, which has followed all links.
  boost::system::error_code error;
  const std::string resolved = boost::filesystem::canonical(path, error).string();
  return {.folder = folder_of(error ? path : resolved), .release = dpcpp_release_of(path)};
}

std::vector<std::string> dpcpp_library_folders(const os::Environment& environment) {
  std::vector<std::string> folders =
      split(os::value_of(environment, "LD_LIBRARY_PATH").value_or(""), ":");
  if (const auto root = os::value_of(environment, "CMPLR_ROOT")) {
    folders.push_back(*root + "/lib");
  }
  for (const std::string& folder : split(os::value_of(environment, "PATH").value_or(""), ":")) {
    folders.push_back(folder + "/../lib");
  }
  return folders;
}

} // namespace syclcache
