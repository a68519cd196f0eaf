#pragma once

#include "hook/opencl/registry.hpp"

// The kernels of a program whose code lies in several of the driver's programs.

namespace syclcache::opencl::layer {

/// The further kernels behind one kernel of the host's. A program that was built in several calls,
/// or for unlike devices, may have its code in several of the driver's programs. The host then
/// holds the kernel of the main one, and each of the others has a sibling of it. Arguments are set
/// on all of them, and a launch goes to the one that serves the queue's device.
class Siblings {
public:
  /// Creates the kernel of this name in all programs but `own`. Returns null if no other has it.
  /// Throws DriverError.
  static std::shared_ptr<const Siblings> create(const ResultsPointer& results, cl_program own,
                                                const char* name);

  /// Clones each sibling, for a clone of the host's kernel. Throws DriverError.
  std::shared_ptr<const Siblings> clone() const;

  /// Makes a call that changes a kernel on the host's kernel and on its siblings, until one fails.
  template <class Function, class... Arguments>
  static cl_int set_on_all(Function set, cl_kernel kernel, Arguments... arguments) {
    cl_int error = set(kernel, arguments...);
    if (const auto siblings = of(kernel)) {
      for (const Sibling& sibling : siblings->all_) {
        error = error == CL_SUCCESS ? set(sibling.kernel.get(), arguments...) : error;
      }
    }
    return error;
  }

  /// Returns the host's kernel, or the sibling of it that has the code for a device or a queue.
  static cl_kernel kernel_for(cl_device_id device, cl_kernel kernel);
  static cl_kernel kernel_for(cl_command_queue queue, cl_kernel kernel);

  /// Returns a kernel's siblings, or null if it has none.
  static std::shared_ptr<const Siblings> of(cl_kernel kernel);

private:
  struct Sibling {
    cl_program program;
    std::unique_ptr<_cl_kernel, decltype(Dispatch::clReleaseKernel)> kernel;
  };

  ResultsPointer results_;
  std::vector<Sibling> all_;
};

/// Returns the queue's device, or null if the queue is not valid.
cl_device_id device_of(cl_command_queue queue);

} // namespace syclcache::opencl::layer
