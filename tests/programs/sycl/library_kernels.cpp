// Usage: library_kernels TEXT COUNT LIBRARY...
//
// Opens the libraries and creates the first COUNT of their kernels that have TEXT in their names
// and suit the device. It runs none.
#include <algorithm>
#include <cstdio>
#include <string>

#include <dlfcn.h>
#include <sycl/sycl.hpp>

int main(int argc, char** argv) try {
  for (int index = 3; index < argc; ++index) {
    if (::dlopen(argv[index], RTLD_LAZY | RTLD_GLOBAL) == nullptr) {
      std::fprintf(stderr, "%s\n", ::dlerror());
      return 1;
    }
  }
  const sycl::device device;
  const sycl::context context(device);
  const auto name_of = [](const sycl::kernel_id& id) { return std::string_view(id.get_name()); };
  std::vector<sycl::kernel_id> ids = sycl::get_kernel_ids();
  std::erase_if(ids, [&](const sycl::kernel_id& id) {
    return name_of(id).find(argv[1]) == std::string_view::npos ||
           !sycl::is_compatible({id}, device);
  });
  std::ranges::sort(ids, {}, name_of);
  std::size_t created = 0;
  for (; created < std::min<std::size_t>(ids.size(), std::stoul(argv[2])); ++created) {
    const sycl::kernel_id& id = ids[created];
    sycl::get_kernel_bundle<sycl::bundle_state::executable>(context, {id}).get_kernel(id);
  }
  std::printf("created %zu kernels\n", created);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
