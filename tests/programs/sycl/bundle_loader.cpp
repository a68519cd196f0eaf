// bundle_loader input|object|executable FILE...: loads SYCLBIN files in that state, makes an
// executable bundle of them, and creates the kernels of bundle_kernels.cpp.
#include "harness.hpp"

namespace {

template <sycl::bundle_state state>
sycl::kernel_bundle<state> load(Harness& harness, const std::filesystem::path& path) {
  return sycl::ext::oneapi::experimental::get_kernel_bundle<state>(harness.queue().get_context(),
                                                                   path);
}

Harness::Executable executable_of(Harness& harness, const std::vector<std::string>& arguments) {
  using enum sycl::bundle_state;
  if (arguments.at(0) == "input") {
    return sycl::build(load<input>(harness, arguments.at(1)));
  }
  if (arguments.at(0) == "executable") {
    return load<executable>(harness, arguments.at(1));
  }
  std::vector<sycl::kernel_bundle<object>> objects;
  for (std::size_t index = 1; index < arguments.size(); ++index) {
    objects.push_back(load<object>(harness, arguments[index]));
  }
  return sycl::link(objects);
}

} // namespace

int main(int argc, char** argv) {
  return Harness::main(argc, argv, [](Harness& harness, const std::vector<std::string>& arguments) {
    Harness::Executable bundle = executable_of(harness, arguments);
    bundle.ext_oneapi_get_kernel("first");
    bundle.ext_oneapi_get_kernel("second");
  });
}
