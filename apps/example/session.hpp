#pragma once

#include <CL/cl.h>

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

// The little OpenCL that the example and the tests' client need. Failures throw.
namespace example {

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;
using Program = Owned<cl_program>;
using Kernel = Owned<cl_kernel>;

void check(cl_int status, const char* call);

/// A context on the first device of the first platform.
class Session {
public:
  Session();

  std::string device_name() const;

  /// From SPIR-V if the name ends in .spv, and otherwise from OpenCL C.
  Program load(const std::string& path) const;

  /// What it throws has the error code and the build log.
  void build(const Program& program, const std::string& options) const;
  std::string build_log(const Program& program) const;

  /// Runs a kernel whose one argument is an array with an element for each work-item.
  std::vector<std::uint32_t> run(const Kernel& kernel, std::size_t work_items) const;

private:
  cl_device_id device_ = nullptr;
  Owned<cl_context> context_{nullptr, clReleaseContext};
};

Kernel create_kernel(const Program& program, const std::string& name);

} // namespace example
