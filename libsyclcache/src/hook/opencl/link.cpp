#include "hook/opencl/arguments.hpp"
#include "hook/opencl/layer.hpp"
#include "hook/opencl/spirv.hpp"
#include "os/cancellation.hpp"
#include "os/log.hpp"
#include "os/system_calls.hpp"
#include "runtime/process_cache.hpp"

#include <algorithm>

namespace syclcache::opencl::layer {
namespace {

/// The programs that have the code of a link's inputs.
class InputCode {
public:
  explicit InputCode(std::span<const cl_program> inputs)
      : code_(inputs.begin(), inputs.end()), keep_alive_(inputs.size()) {
    for (std::size_t index = 0; index < code_.size(); ++index) {
      if (const ProgramPointer input = Registry::find(code_[index])) {
        finish_deferred_compile(*input);
        code_[index] = input->code(keep_alive_[index]);
      }
    }
  }

  const cl_program* data() const { return code_.data(); }

private:
  std::vector<cl_program> code_;
  std::vector<std::shared_ptr<const Overlay>> keep_alive_;
};

/// The arguments of clLinkProgram, but for the devices and the callback.
struct Link {
  cl_context context;
  const char* options;
  std::span<const cl_program> inputs;

  Attempt pass_on(const InputCode& code, cl_uint count, const cl_device_id* devices,
                  Callback callback = nullptr, void* user_data = nullptr) const {
    Attempt attempt;
    attempt.program = {next, next.clLinkProgram(context, count, devices, options,
                                                static_cast<cl_uint>(inputs.size()), code.data(),
                                                callback, user_data, &attempt.error)};
    return attempt;
  }

  Attempt pass_on(const Devices& devices) const {
    return pass_on(InputCode(inputs), static_cast<cl_uint>(devices.size()), devices.data());
  }
};

/// An object or a library that the host made of a binary is known by that binary.
std::optional<BuildRequest> describe_binary(cl_program input, const Devices& devices) {
  std::optional<Image> image;
  for (cl_device_id device : devices) {
    const auto type = query<cl_program_binary_type>(next.clGetProgramBuildInfo, input, device,
                                                    CL_PROGRAM_BINARY_TYPE);
    if (type != CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT && type != CL_PROGRAM_BINARY_TYPE_LIBRARY) {
      return std::nullopt;
    }
    const Buffer binary = read_binary(next, input, device, {});
    if (binary.empty() || (image && image->bytes() != binary.view())) {
      return std::nullopt;
    }
    if (!image) {
      image = Image::owning(ImageFormat::Native, std::string(binary.view()));
    }
  }
  return BuildRequest{.operation = Operation::Compile,
                      .image = image,
                      .options = query_text(next.clGetProgramBuildInfo, input, devices.front(),
                                            CL_PROGRAM_BUILD_OPTIONS)};
}

/// Nothing unless it is known what the input holds for each of the devices.
std::optional<BuildRequest> describe_input(cl_program input, cl_context context,
                                           const Devices& devices) {
  const ProgramPointer program = Registry::find(input);
  if (!program) {
    const bool fits =
        query<cl_context>(next.clGetProgramInfo, input, CL_PROGRAM_CONTEXT) == context;
    return fits && !has_untracked_constants() ? describe_binary(input, devices) : std::nullopt;
  }
  const auto known = program->state().link_input;
  const auto is_compiled = [&](cl_device_id device) { return contains(known->devices, device); };
  if (!known || program->context != context ||
      !std::all_of(devices.begin(), devices.end(), is_compiled)) {
    return std::nullopt;
  }
  return known->request;
}

/// Nothing if a real link failed and the host waits for a callback. Drivers differ in whether and
/// with what they call back then, and in what they return, so the host's own call must be made.
std::optional<Attempt> link_through_cache(const Link& link, const Devices& devices,
                                          bool has_callback) {
  Job job{.context = link.context,
          .devices = devices,
          .request = {.operation = Operation::Link,
                      .options = link.options != nullptr ? link.options : ""},
          .run = [&](std::string_view /*salt*/) { return link.pass_on(devices); }};
  for (cl_program input : link.inputs) {
    if (auto described = describe_input(input, link.context, devices)) {
      job.request.inputs.push_back(std::move(*described));
    } else {
      job.why_uncacheable = "an input of the link is not known in full for each device";
    }
  }
  const cl_program_binary_type type = result_type(job.request);
  const auto as_input = type == CL_PROGRAM_BINARY_TYPE_LIBRARY && job.why_uncacheable.empty()
                            ? std::make_shared<const LinkInput>(LinkInput{job.request, devices})
                            : nullptr;

  JobResult result = run_job(next, process_cache(), std::move(job));
  if (!result.denial.empty()) {
    return Attempt{CL_LINK_PROGRAM_FAILURE};
  }
  if (result.error != CL_SUCCESS && has_callback) {
    return std::nullopt;
  }
  if (result.error == CL_SUCCESS && result.program) {
    // The host has no handle yet, so it simply gets the program that was made from binaries.
    const auto program =
        std::make_shared<TrackedProgram>(result.program.get(), link.context, std::nullopt);
    const auto overlay = result.parts.empty()
                             ? nullptr
                             : std::make_shared<const Overlay>(
                                   Overlay{.parts = std::move(result.parts), .type = type});
    program->update([&](ProgramState& state) {
      state.overlay = overlay;
      state.link_input = as_input;
    });
    Registry::add(program);
  }
  return Attempt{result.error, std::move(result.program)};
}

cl_program link_program(cl_context context, cl_uint count, const cl_device_id* list,
                        const char* options, cl_uint input_count, const cl_program* inputs,
                        Callback callback, void* user_data, cl_int* error) {
  if (input_count == 0 || inputs == nullptr) {
    return next.clLinkProgram(context, count, list, options, input_count, inputs, callback,
                              user_data, error);
  }
  const Link link{context, options, {inputs, input_count}};
  Attempt attempt{CL_OUT_OF_HOST_MEMORY};
  std::optional<InputCode> for_hosts_call;
  bool is_valid = false;
  try {
    const os::PreservedErrno preserved;
    const os::DeferredCancellation deferred;
    const auto devices = devices_meant(context, count, list, callback, user_data);
    is_valid = devices.has_value();
    if (auto cached =
            devices ? link_through_cache(link, *devices, callback != nullptr) : std::nullopt) {
      attempt = std::move(*cached);
    } else {
      for_hosts_call.emplace(link.inputs);
    }
  } catch (const std::exception& failure) {
    log::warning("cannot link: ", failure.what());
  }
  const bool owes_callback = callback != nullptr && attempt.program;
  // Outside the handler, which must not take what the host's callback throws.
  if (for_hosts_call) {
    const os::Stopwatch watch;
    attempt = link.pass_on(*for_hosts_call, count, list, callback, user_data);
    if (is_valid) {
      process_cache().count_build(watch.elapsed());
    }
  }
  if (error != nullptr) {
    *error = attempt.error;
  }
  cl_program program = attempt.program.detach();
  if (owes_callback) {
    callback(program, user_data);
  }
  return program;
}

} // namespace

void intercept_links(Dispatch& table) {
  table.clLinkProgram = link_program;
}

} // namespace syclcache::opencl::layer
