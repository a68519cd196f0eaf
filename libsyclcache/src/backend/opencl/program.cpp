#include "backend/opencl/program.hpp"

#include "backend/opencl/device.hpp"
#include "intel/options.hpp"
#include "intel/quirks.hpp"
#include "intel/zebin.hpp"
#include "key/request.hpp"
#include "os/log.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache::opencl {
namespace {

using Tokens = std::vector<std::string>;

bool has(const Tokens& tokens, std::string_view token) {
  return std::find(tokens.begin(), tokens.end(), token) != tokens.end();
}

void collect_compile_options(const BuildRequest& request, std::vector<Tokens>& options) {
  if (request.operation != Operation::Link) {
    options.push_back(option_tokens(request.options));
  }
  for (const BuildRequest& input : request.inputs) {
    collect_compile_options(input, options);
  }
}

/// A link inherits from its objects what a binary's build learns only from its options: whether
/// argument names can be queried, and whether work-groups may be of uneven size.
Tokens options_inherited_by(const BuildRequest& link) {
  std::vector<Tokens> objects;
  collect_compile_options(link, objects);
  const auto all_have = [&](const auto& is_wanted) {
    return std::all_of(objects.begin(), objects.end(), [&](const Tokens& tokens) {
      return std::any_of(tokens.begin(), tokens.end(), is_wanted);
    });
  };
  const auto any_has = [&](std::string_view token) {
    return std::any_of(objects.begin(), objects.end(),
                       [&](const Tokens& tokens) { return has(tokens, token); });
  };
  const auto is_new_standard = [](const std::string& token) {
    return token == option_spelling(BuildOption::OpenClC20) ||
           token == option_spelling(BuildOption::OpenClC30);
  };
  Tokens inherited;
  if (all_have(is_new_standard)) {
    inherited.push_back(*std::find_if(objects[0].begin(), objects[0].end(), is_new_standard));
  }
  for (const std::string_view token : {option_spelling(BuildOption::KernelArgumentInfo),
                                       option_spelling(BuildOption::UniformWorkGroups)}) {
    if (any_has(token)) {
      inherited.emplace_back(token);
    }
  }
  return inherited;
}

std::string load_options(const BuildRequest& request) {
  Tokens tokens = tokens_for_loading(request.options);
  if (request.operation == Operation::Link) {
    const Tokens inherited = options_inherited_by(request);
    tokens.insert(tokens.end(), inherited.begin(), inherited.end());
  }
  return join(tokens, " ");
}

bool lists_a_kernel_twice(const Dispatch& cl, cl_program program) {
  std::vector<std::string> names = read_kernel_names(cl, program);
  std::sort(names.begin(), names.end());
  return std::adjacent_find(names.begin(), names.end()) != names.end();
}

/// LEO, Intel's OpenCL on top of Level Zero, puts all of the context's devices into a program, and
/// crashes when it is asked for the binary of one that was given none. These are those devices.
Devices devices_without_binary(const Dispatch& cl, cl_program program, const Devices& given) {
  Devices others = query_list<cl_device_id>(cl.clGetProgramInfo, program, CL_PROGRAM_DEVICES);
  std::erase_if(others, [&](cl_device_id device) {
    return contains(given, device) || !quirks_of(cl, device).needs_binary_for_every_device;
  });
  return others;
}

/// The driver's program of the binaries, not yet built.
Program create_of_binaries(const Dispatch& cl, cl_context context, Devices devices,
                           std::span<const std::string_view> binaries, cl_int& error) {
  std::vector<std::size_t> sizes;
  std::vector<const unsigned char*> addresses;
  for (const std::string_view binary : binaries) {
    sizes.push_back(binary.size());
    addresses.push_back(reinterpret_cast<const unsigned char*>(binary.data()));
  }
  const auto create = [&] {
    return Program(cl, cl.clCreateProgramWithBinary(context, static_cast<cl_uint>(devices.size()),
                                                    devices.data(), sizes.data(), addresses.data(),
                                                    nullptr, &error));
  };
  Program program = create();
  const Devices others =
      error == CL_SUCCESS ? devices_without_binary(cl, program.get(), devices) : Devices();
  for (cl_device_id other : others) {
    const auto equal = std::ranges::find_if(devices, [&](cl_device_id device) {
      return profile_of(cl, device).identity == profile_of(cl, other).identity;
    });
    if (equal == devices.end()) {
      error = CL_INVALID_DEVICE;
      return {};
    }
    const auto index = static_cast<std::size_t>(equal - devices.begin());
    sizes.push_back(sizes[index]);
    addresses.push_back(addresses[index]);
    devices.push_back(other);
  }
  return others.empty() ? std::move(program) : create();
}

/// The driver's rule: the first standard that is named is 2.0 or later.
bool options_allow_non_uniform_groups(std::string_view options) {
  constexpr std::string_view standard = option_spelling(BuildOption::LanguageVersion);
  const std::size_t start = options.find(standard);
  const std::string_view version =
      start != std::string_view::npos ? options.substr(start + standard.size()) : "";
  return !version.empty() && version[0] >= '2' && version[0] <= '9' &&
         options.find(option_spelling(BuildOption::UniformWorkGroups)) == std::string_view::npos;
}

bool request_allows_non_uniform_groups(const BuildRequest& request) {
  if (request.operation == Operation::Link) {
    return std::ranges::all_of(request.inputs, request_allows_non_uniform_groups);
  }
  // The driver ignores the options for a binary, and those of a compile of SPIR-V.
  const ImageFormat format = request.image ? request.image->format() : ImageFormat::Native;
  const bool reads_options =
      format == ImageFormat::Source ||
      (format == ImageFormat::Spirv && request.operation == Operation::Build);
  return reads_options && options_allow_non_uniform_groups(request.options);
}

} // namespace

Program Program::retain(const Dispatch& cl, cl_program handle) {
  cl.clRetainProgram(handle);
  return {cl, handle};
}

Program& Program::operator=(Program&& other) noexcept {
  std::swap(cl_, other.cl_);
  std::swap(handle_, other.handle_);
  return *this;
}

Program::~Program() {
  if (handle_ != nullptr) {
    cl_->clReleaseProgram(handle_);
  }
}

Program create_program(const Dispatch& cl, cl_context context, const Image& image,
                       const Constants& constants) {
  const char* bytes = image.bytes().data();
  const std::size_t size = image.bytes().size();
  cl_int error = CL_SUCCESS;
  Program program(cl, image.format() == ImageFormat::Source
                          ? cl.clCreateProgramWithSource(context, 1, &bytes, &size, &error)
                          : cl.clCreateProgramWithIL(context, bytes, size, &error));
  for (auto constant = constants.begin(); error == CL_SUCCESS && constant != constants.end();
       ++constant) {
    error = cl.clSetProgramSpecializationConstant(program.get(), constant->first,
                                                  constant->second.size(), constant->second.data());
  }
  if (error != CL_SUCCESS) {
    throw DriverError("creating a program", error);
  }
  return program;
}

cl_program_binary_type result_type(const BuildRequest& request) {
  if (request.operation == Operation::Compile) {
    return CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT;
  }
  const bool library =
      request.operation == Operation::Link &&
      has(option_tokens(request.options), option_spelling(BuildOption::CreateLibrary));
  return library ? CL_PROGRAM_BINARY_TYPE_LIBRARY : CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

Program load_program(const Dispatch& cl, cl_context context, const Devices& devices,
                     std::span<const std::string_view> binaries, const BuildRequest& request,
                     cl_int* code) {
  const auto count = static_cast<cl_uint>(devices.size());
  cl_int error = CL_SUCCESS;
  Program program = create_of_binaries(cl, context, devices, binaries, error);
  const bool executable = result_type(request) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  const auto build = [&] {
    return cl.clBuildProgram(program.get(), count, devices.data(), load_options(request).c_str(),
                             nullptr, nullptr);
  };
  if (error == CL_SUCCESS && executable &&
      forgets_non_uniform_groups(cl, devices.front(), request) &&
      !allow_non_uniform_groups(cl, program.get(), devices.front())) {
    error = CL_INVALID_BINARY;
  }
  if (error == CL_SUCCESS && executable) {
    error = build();
  }
  // Given binaries for several GPUs, Intel's driver puts all their kernels into the first one's
  // list. A second build makes each list anew.
  if (error == CL_SUCCESS && executable && count > 1 && lists_a_kernel_twice(cl, program.get())) {
    error = build();
    error =
        error == CL_SUCCESS && lists_a_kernel_twice(cl, program.get()) ? CL_INVALID_BINARY : error;
  }
  if (error != CL_SUCCESS) {
    log::debug("loading a binary failed with OpenCL error ", error);
    if (code != nullptr) {
      *code = error;
    }
    return {};
  }
  for (cl_device_id device : devices) {
    if (executable && was_recompiled(read_build_log(cl, program.get(), device))) {
      return {};
    }
  }
  return program;
}

std::optional<Recompilation> find_recompilation(const Dispatch& cl, cl_context context,
                                                cl_device_id device, std::string_view binary) try {
  auto compile = may_be_foreign(binary) ? recompilation_of(binary, gpu_driver_of(cl, device), {})
                                        : std::nullopt;
  if (!compile) {
    return std::nullopt;
  }
  cl_int error = CL_SUCCESS;
  const auto offer = [&](std::string_view bytes) {
    const std::size_t size = bytes.size();
    const auto* address = reinterpret_cast<const unsigned char*>(bytes.data());
    return Program(
        cl, cl.clCreateProgramWithBinary(context, 1, &device, &size, &address, nullptr, &error));
  };
  offer(without_embedded_ir(binary).view());
  // LEO, Intel's OpenCL on top of Level Zero, gives the second code.
  if (error == CL_INVALID_BINARY || error == CL_BUILD_PROGRAM_FAILURE) {
    return compile;
  }
  // The driver makes do with older code for Xe3 only if it has no SPIR-V. Otherwise it drops that
  // code at once, and a program's binary shows so.
  const Program whole = error == CL_SUCCESS ? offer(binary) : Program();
  if (error != CL_SUCCESS) {
    return std::nullopt;
  }
  const Buffer kept = read_binary(cl, whole.get(), device, {device});
  const bool is_dropped = !kept.empty() && !may_be_foreign(kept.view());
  return is_dropped ? std::move(compile) : std::nullopt;
} catch (const std::runtime_error& error) {
  log::debug("a binary is left to the driver: ", error.what());
  return std::nullopt;
}

Buffer read_binary(const Dispatch& cl, cl_program program, cl_device_id device,
                   const Devices& built) {
  auto devices = query_list<cl_device_id>(cl.clGetProgramInfo, program, CL_PROGRAM_DEVICES);
  const auto sizes = query_list<std::size_t>(cl.clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
  if (sizes.size() != devices.size()) {
    // PoCL lists all devices, but has places only for the binaries of those that it built for.
    devices = built;
  }
  const auto index =
      static_cast<std::size_t>(std::find(devices.begin(), devices.end(), device) - devices.begin());
  if (sizes.size() != devices.size() || index >= sizes.size() || sizes[index] == 0) {
    return {};
  }
  // The specification lets a null pointer skip a device, but not every driver does.
  std::vector<Buffer> binaries(sizes.begin(), sizes.end());
  std::vector<char*> addresses;
  addresses.reserve(binaries.size());
  for (Buffer& binary : binaries) {
    addresses.push_back(binary.data());
  }
  const cl_int error = cl.clGetProgramInfo(
      program, CL_PROGRAM_BINARIES, addresses.size() * sizeof(char*), addresses.data(), nullptr);
  if (error != CL_SUCCESS) {
    throw DriverError("reading the binary", error);
  }
  return std::move(binaries[index]);
}

std::vector<std::string> read_kernel_names(const Dispatch& cl, cl_program program) {
  return split(query_text(cl.clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES), ";");
}

std::string read_build_log(const Dispatch& cl, cl_program program, cl_device_id device) {
  return query_text(cl.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
}

bool forgets_non_uniform_groups(const Dispatch& cl, cl_device_id device,
                                const BuildRequest& request) {
  // LEO, Intel's OpenCL on top of Level Zero, never allows them.
  return request_allows_non_uniform_groups(request) &&
         result_type(request) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE &&
         quirks_of(cl, device).forgets_non_uniform_groups &&
         query<cl_bool>(cl.clGetDeviceInfo, device, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) !=
             cl_bool{CL_FALSE};
}

bool allow_non_uniform_groups(const Dispatch& cl, cl_program program, cl_device_id device) {
  const auto noted_options = [&] {
    return query_text(cl.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS);
  };
  const std::string recorded = noted_options();
  if (options_allow_non_uniform_groups(recorded)) {
    return true;
  }
  // The driver ignores the options of the build, but keeps those of a compile. It notes them before
  // it checks the headers, so a null header ends the call there and leaves the binary untouched.
  cl_program header = nullptr;
  const char* name = "";
  cl.clCompileProgram(program, 1, &device,
                      concat(option_spelling(BuildOption::OpenClC20), ' ', recorded).c_str(), 1,
                      &header, &name, nullptr, nullptr);
  return options_allow_non_uniform_groups(noted_options());
}

} // namespace syclcache::opencl
