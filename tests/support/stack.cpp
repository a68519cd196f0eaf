#include "support/stack.hpp"

#include "os/text.hpp"
#include "support/paths.hpp"
#include "support/sanitizers.hpp"
#include "support/skip.hpp"

#include <atomic>

namespace syclcache::test {
namespace {

std::string rig_folder(std::string_view name, std::string_view content) {
  std::string folder = concat(paths::rig_dir, '/', name);
  if (!exists(folder + "/.complete")) {
    skip(concat(content, " is not set up; run scripts/setup-rig"));
  }
  return folder;
}

std::string sid_folder() {
  return rig_folder("sid", "the current Intel GPU driver");
}

/// Given one file in place of a folder, ocl-icd loads that driver alone.
os::Environment only_driver(const std::string& icd_file) {
  need_installed(icd_file);
  return {{"OCL_ICD_VENDORS", icd_file}};
}

os::Environment simulated(const std::string& product) {
  return {
      {"NEOReadDebugKeys", "1"}, {"ProductFamilyOverride", product}, {"NEO_CACHE_PERSISTENT", "0"}};
}

} // namespace

Stack Stack::pocl() {
  Stack stack;
  stack.environment_ = only_driver("/etc/OpenCL/vendors/pocl.icd");
  stack.cache_variable_ = "POCL_CACHE_DIR";
  return stack;
}

Stack Stack::current_pocl() {
  Stack stack = pocl();
  stack.environment_ = only_driver(rig_folder("pocl", "PoCL 7") + "/etc/OpenCL/vendors/pocl.icd");
  return stack;
}

Stack Stack::intel_cpu() {
  const std::string prefix = rig_folder("dpcpp", "DPC++ with Intel's CPU runtime");
  Stack stack;
  stack.environment_ = {{"OCL_ICD_VENDORS", prefix + "/etc/OpenCL/vendors"},
                        {"LD_LIBRARY_PATH", prefix + "/lib"},
                        {"ONEAPI_DEVICE_SELECTOR", "opencl:cpu"}};
  return stack;
}

Stack Stack::debian12_gpu(const std::string& product) {
  Stack stack;
  stack.environment_ = only_driver("/etc/OpenCL/vendors/intel.icd");
  stack.environment_.merge(simulated(product));
  stack.environment_["SetCommandStreamReceiver"] = "1";
  return stack;
}

Stack Stack::sid_gpu(const std::string& product) {
  const std::string sid = sid_folder();
  const std::string libraries = "/usr/lib/x86_64-linux-gnu";
  // Programs built here may need a library that sid lacks, so ours are searched after sid's.
  const std::string host_libraries = "/usr/local/lib";
  Stack stack;
  stack.environment_ = simulated(product);
  stack.environment_.insert({{"SetCommandStreamReceiver", "5"},
                             {"UseAubStream", "0"},
                             {"HardwareInfoOverride", "2x4x8"},
                             {"UseExternalAllocatorForSshAndDsh", "0"},
                             // DPC++ has its own ICD loader, which looks elsewhere.
                             {"OCL_ICD_VENDORS", "/etc/OpenCL/vendors"},
                             {"ONEAPI_DEVICE_SELECTOR", "opencl:gpu"}});
  stack.mounts_ = {"--ro-bind",
                   sid + "/usr",
                   "/usr",
                   "--ro-bind",
                   sid + "/etc",
                   "/etc",
                   "--ro-bind",
                   libraries,
                   host_libraries,
                   "--setenv",
                   "LD_LIBRARY_PATH",
                   concat(libraries, ':', paths::rig_dir, "/dpcpp/lib:", host_libraries)};
  return stack;
}

Stack Stack::with(const Arguments& mounts) const {
  Stack stack = *this;
  stack.mounts_.insert(stack.mounts_.end(), mounts.begin(), mounts.end());
  return stack;
}

os::Command Stack::wrap(os::Command command) const {
  command.environment.insert(environment_.begin(), environment_.end());
  if (!cache_variable_.empty()) {
    static std::atomic<int> serial;
    command.environment.emplace(cache_variable_,
                                concat(command.working_directory, "/driver-cache-", ++serial));
  }
  command = with_sanitizer_runtimes(std::move(command));
  return mounts_.empty() ? command : with_mounts(mounts_, command);
}

std::string sid_ocloc() {
  sid_folder();
  return paths::sid_ocloc;
}

} // namespace syclcache::test
