#include "hook/opencl/siblings.hpp"

#include "hook/opencl/layer.hpp"
#include "hook/opencl/registry.hpp"

#include <algorithm>

namespace syclcache::opencl::layer {
namespace {

template <auto function>
void set_on_siblings_too(Dispatch& table) {
  table.*function = [](cl_kernel kernel, auto... rest) {
    return Siblings::set_on_all(next.*function, kernel, rest...);
  };
}

template <auto function>
void ask_kernel_of_device(Dispatch& table) {
  table.*function = [](cl_kernel kernel, cl_device_id device, auto... rest) {
    return (next.*function)(Siblings::kernel_for(device, kernel), device, rest...);
  };
}

template <auto function>
void launch_kernel_of_queue(Dispatch& table) {
  table.*function = [](cl_command_queue queue, cl_kernel kernel, auto... rest) {
    return (next.*function)(queue, Siblings::kernel_for(queue, kernel), rest...);
  };
}

} // namespace

std::shared_ptr<const Siblings> Siblings::create(const ResultsPointer& results, cl_program own,
                                                 const char* name) {
  if (!results || results->calls().size() == 1) {
    return nullptr;
  }
  const auto siblings = std::make_shared<Siblings>();
  siblings->results_ = results;
  std::vector<Sibling>& all = siblings->all_;
  for (const auto& call : results->calls()) {
    if (!call->is_executable() || call->code == own ||
        std::ranges::find(all, call->code, &Sibling::program) != all.end()) {
      continue;
    }
    cl_int error = CL_SUCCESS;
    Sibling sibling{call->code,
                    {next.clCreateKernel(call->code, name, &error), next.clReleaseKernel}};
    if (error == CL_SUCCESS) {
      all.push_back(std::move(sibling));
    } else if (error != CL_INVALID_KERNEL_NAME) {
      throw DriverError("creating a kernel", error);
    }
  }
  return all.empty() ? nullptr : siblings;
}

std::shared_ptr<const Siblings> Siblings::clone() const {
  const auto clones = std::make_shared<Siblings>();
  clones->results_ = results_;
  for (const Sibling& sibling : all_) {
    cl_int error = CL_SUCCESS;
    clones->all_.push_back(
        {sibling.program,
         {next.clCloneKernel(sibling.kernel.get(), &error), next.clReleaseKernel}});
    if (error != CL_SUCCESS) {
      throw DriverError("cloning a kernel", error);
    }
  }
  return clones;
}

std::shared_ptr<const Siblings> Siblings::of(cl_kernel kernel) {
  return Registry::siblings_of(kernel);
}

cl_kernel Siblings::kernel_for(cl_device_id device, cl_kernel kernel) {
  const auto siblings = of(kernel);
  const CallResult* call = siblings ? siblings->results_->of(device) : nullptr;
  if (call == nullptr) {
    return kernel;
  }
  const auto found = std::ranges::find(siblings->all_, call->code, &Sibling::program);
  return found != siblings->all_.end() ? found->kernel.get() : kernel;
}

cl_kernel Siblings::kernel_for(cl_command_queue queue, cl_kernel kernel) {
  return of(kernel) ? kernel_for(device_of(queue), kernel) : kernel;
}

cl_device_id device_of(cl_command_queue queue) {
  return query<cl_device_id>(next.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE).value_or(nullptr);
}

void intercept_launches(Dispatch& table) {
  set_on_siblings_too<&Dispatch::clSetKernelArg>(table);
  set_on_siblings_too<&Dispatch::clSetKernelArgSVMPointer>(table);
  set_on_siblings_too<&Dispatch::clSetKernelExecInfo>(table);
  ask_kernel_of_device<&Dispatch::clGetKernelWorkGroupInfo>(table);
  ask_kernel_of_device<&Dispatch::clGetKernelSubGroupInfo>(table);
  ask_kernel_of_device<&Dispatch::clGetKernelSubGroupInfoKHR>(table);
  launch_kernel_of_queue<&Dispatch::clEnqueueNDRangeKernel>(table);
  launch_kernel_of_queue<&Dispatch::clEnqueueTask>(table);
}

} // namespace syclcache::opencl::layer
