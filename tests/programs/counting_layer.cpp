// An OpenCL layer that counts the references to programs and kernels that have been taken from the
// driver and not given back. It prints the two numbers on standard error at exit.
#include "test_layer.hpp"

#include <atomic>
#include <cstdio>

namespace {

std::atomic<long> programs = 0;
std::atomic<long> kernels = 0;

template <auto function, std::atomic<long>& count>
void count_creations(cl_icd_dispatch& table) {
  table.*function = [](auto... arguments) {
    const auto created = (next.*function)(arguments...);
    count += created != nullptr ? 1 : 0;
    return created;
  };
}

template <auto function, std::atomic<long>& count, int change>
void count_calls(cl_icd_dispatch& table) {
  table.*function = [](auto handle) {
    const cl_int error = (next.*function)(handle);
    count += error == CL_SUCCESS ? change : 0;
    return error;
  };
}

[[gnu::destructor]] void report() {
  std::fprintf(stderr, "references left: %ld to programs, %ld to kernels\n", programs.load(),
               kernels.load());
}

} // namespace

void intercept(cl_icd_dispatch& table) {
  using Table = cl_icd_dispatch;
  count_creations<&Table::clCreateProgramWithSource, programs>(table);
  count_creations<&Table::clCreateProgramWithIL, programs>(table);
  count_creations<&Table::clCreateProgramWithBinary, programs>(table);
  count_creations<&Table::clLinkProgram, programs>(table);
  count_calls<&Table::clRetainProgram, programs, 1>(table);
  count_calls<&Table::clReleaseProgram, programs, -1>(table);

  count_creations<&Table::clCreateKernel, kernels>(table);
  count_creations<&Table::clCloneKernel, kernels>(table);
  count_calls<&Table::clRetainKernel, kernels, 1>(table);
  count_calls<&Table::clReleaseKernel, kernels, -1>(table);
  table.clCreateKernelsInProgram = [](cl_program program, cl_uint room, cl_kernel* list,
                                      cl_uint* count) {
    cl_uint own_count = 0;
    count = count != nullptr ? count : &own_count;
    const cl_int error = next.clCreateKernelsInProgram(program, room, list, count);
    kernels += error == CL_SUCCESS && list != nullptr ? *count : 0;
    return error;
  };
}
