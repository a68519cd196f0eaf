#include "backend/opencl/answers.hpp"

#include "key/fields.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"

#include <memory>

// Part of the entry format. All lists are fields (key/fields.hpp), and numbers are decimal.
//
//   answers := (<program query>: answer | <kernel name>: kernel)*
//   kernel  := (<kernel query>: answer | <argument index>.<argument query>: answer)*
//   answer  := the error code as 32 bits, then the value
namespace syclcache::opencl {
namespace {

template <class Function, class... Arguments>
std::string ask(Function function, Arguments... arguments) {
  std::size_t size = 0;
  cl_int error = function(arguments..., 0, nullptr, &size);
  std::string value(error == CL_SUCCESS ? size : 0, '\0');
  if (!value.empty()) {
    error = function(arguments..., size, value.data(), nullptr);
  }
  return concat(bytes_of(error), value);
}

std::string record_kernel(const Dispatch& cl, cl_kernel kernel) {
  std::string answers;
  append_field(answers, concat(CL_KERNEL_ATTRIBUTES),
               ask(cl.clGetKernelInfo, kernel, CL_KERNEL_ATTRIBUTES));
  const cl_uint count = query<cl_uint>(cl.clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS).value_or(0);
  for (cl_uint index = 0; index < count; ++index) {
    for (const cl_kernel_arg_info name :
         {CL_KERNEL_ARG_ADDRESS_QUALIFIER, CL_KERNEL_ARG_ACCESS_QUALIFIER, CL_KERNEL_ARG_TYPE_NAME,
          CL_KERNEL_ARG_TYPE_QUALIFIER, CL_KERNEL_ARG_NAME}) {
      append_field(answers, concat(index, '.', name),
                   ask(cl.clGetKernelArgInfo, kernel, index, name));
    }
  }
  return answers;
}

std::optional<RecordedAnswer> find_answer(std::string_view answers, std::string_view question) {
  const auto answer = find_field(answers, question);
  if (!answer) {
    return std::nullopt;
  }
  ByteReader reader(*answer);
  const auto error = reader.read<cl_int>();
  return RecordedAnswer{error, reader.take(reader.remaining())};
}

} // namespace

std::string record_answers(const Dispatch& cl, cl_program program,
                           const std::vector<std::string>& kernels) {
  std::string answers;
  for (const cl_program_info name : {CL_PROGRAM_NUM_KERNELS, CL_PROGRAM_KERNEL_NAMES}) {
    if (kernels.empty()) {
      append_field(answers, concat(name), ask(cl.clGetProgramInfo, program, name));
    }
  }
  for (const std::string& name : kernels) {
    const std::unique_ptr<_cl_kernel, decltype(cl.clReleaseKernel)> kernel(
        cl.clCreateKernel(program, name.c_str(), nullptr), cl.clReleaseKernel);
    if (kernel) {
      append_field(answers, name, record_kernel(cl, kernel.get()));
    }
  }
  return answers;
}

std::optional<RecordedAnswer> program_answer(std::string_view answers, cl_program_info name) {
  return find_answer(answers, concat(name));
}

std::optional<RecordedAnswer> kernel_answer(std::string_view answers, std::string_view kernel,
                                            cl_kernel_info name) {
  return find_answer(find_field(answers, kernel).value_or(""), concat(name));
}

std::optional<RecordedAnswer> argument_answer(std::string_view answers, std::string_view kernel,
                                              cl_uint index, cl_kernel_arg_info name) {
  return find_answer(find_field(answers, kernel).value_or(""), concat(index, '.', name));
}

} // namespace syclcache::opencl
