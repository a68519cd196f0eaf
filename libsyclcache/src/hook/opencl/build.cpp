#include "hook/opencl/build.hpp"

#include "hook/opencl/layer.hpp"
#include "image/spirv.hpp"
#include "key/headers.hpp"
#include "key/options.hpp"
#include "os/log.hpp"
#include "os/system_calls.hpp"
#include "runtime/process_cache.hpp"

#include <algorithm>
#include <atomic>

namespace syclcache::opencl::layer {
namespace {

constinit std::atomic<bool> untracked_constants = false;

bool contains(const Devices& devices, cl_device_id device) {
  return std::find(devices.begin(), devices.end(), device) != devices.end();
}

/// The arguments of clBuildProgram or clCompileProgram, but for the program and the devices.
struct Call {
  Operation operation;
  const char* options;
  cl_uint header_count = 0;
  const cl_program* headers = nullptr;
  const char** header_names = nullptr;

  cl_int pass_on(cl_program program, cl_uint count, const cl_device_id* devices,
                 Callback callback = nullptr, void* user_data = nullptr) const {
    return operation == Operation::Build
               ? next.clBuildProgram(program, count, devices, options, callback, user_data)
               : next.clCompileProgram(program, count, devices, options, header_count, headers,
                                       header_names, callback, user_data);
  }

  cl_int pass_on(cl_program program, const Devices& devices) const {
    return pass_on(program, static_cast<cl_uint>(devices.size()), devices.data());
  }

  /// Nothing if the arguments are wrong, or a header is not a program of source.
  std::optional<std::vector<Header>> embedded_headers() const {
    if ((header_count == 0) != (headers == nullptr) ||
        (header_count == 0) != (header_names == nullptr)) {
      return std::nullopt;
    }
    std::vector<Header> embedded;
    for (cl_uint index = 0; index < header_count; ++index) {
      const ProgramPointer header = Registry::find(headers[index]);
      if (!header || !header->image || header->image->format() != ImageFormat::Source ||
          header_names[index] == nullptr) {
        return std::nullopt;
      }
      embedded.push_back({header_names[index], *header->image});
    }
    return embedded;
  }
};

/// Whether a compile of SPIR-V can be put off: it has only options that no driver would reject,
/// since the error would then come late, from the link.
bool can_defer(const BuildRequest& request) {
  constexpr std::string_view harmless[] = {"-cl-opt-disable",
                                           "-cl-fast-relaxed-math",
                                           "-cl-fp32-correctly-rounded-divide-sqrt",
                                           "-g",
                                           "-ze-intel-enable-auto-large-GRF-mode",
                                           "-ze-intel-128-GRF-per-thread",
                                           "-ze-opt-large-register-file",
                                           "-vc-codegen",
                                           "-disable-finalizer-msg"};
  const std::vector<std::string> tokens = option_tokens(request.options);
  return std::all_of(tokens.begin(), tokens.end(), [&](const std::string& token) {
    return std::find(std::begin(harmless), std::end(harmless), token) != std::end(harmless);
  });
}

/// Needs the build mutex. A compile of SPIR-V only wraps it, so it gets no entry of its own.
cl_int compile_spirv(TrackedProgram& program, const LinkInput& input) {
  const os::Stopwatch watch;
  const Call call{Operation::Compile, input.request.options.c_str()};
  const cl_int error = call.pass_on(program.handle, input.devices);
  process_cache().count_build(watch.elapsed());
  auto compiled = error == CL_SUCCESS
                      ? std::make_shared<const LinkInput>(LinkInput{input.request, input.devices})
                      : nullptr;
  program.update([&](ProgramState& state) {
    state.driver_has_built = true;
    state.overlay = nullptr;
    state.link_input = compiled;
  });
  return error;
}

/// Needs the build mutex.
void compile_if_deferred(TrackedProgram& program) {
  if (const auto input = program.state().link_input; input && input->deferred) {
    compile_spirv(program, *input);
  }
}

/// One clBuildProgram or clCompileProgram on a tracked program, under its build mutex.
class Build {
public:
  Build(TrackedProgram& program, const Call& call, Devices devices, std::vector<Header> embedded)
      : program_(program), call_(call), devices_(std::move(devices)),
        embedded_(std::move(embedded)), before_(program.state()) {
    program_.update([](ProgramState& state) { state.building = true; });
  }
  Build(const Build&) = delete;
  Build& operator=(const Build&) = delete;
  ~Build() {
    program_.update([](ProgramState& state) { state.building = false; });
  }

  cl_int run() {
    describe();
    if (call_.operation == Operation::Compile && request_.image->format() == ImageFormat::Spirv) {
      return can_defer(request_) && !before_.driver_has_built
                 ? defer()
                 : compile_spirv(program_, {request_, devices_});
    }
    JobResult result = run_job(next, process_cache(), make_job());
    if (!result.denial.empty()) {
      result.error = call_.operation == Operation::Build ? CL_BUILD_PROGRAM_FAILURE
                                                         : CL_COMPILE_PROGRAM_FAILURE;
    }
    record(result);
    return result.error;
  }

private:
  void describe() {
    const Image& image = *program_.image;
    request_ = {.operation = call_.operation,
                .image = image,
                .options = call_.options != nullptr ? call_.options : "",
                .constants = canonical_constants(image.bytes(), program_.constants)};
    try {
      if (image.format() == ImageFormat::Source) {
        track_headers(request_, embedded_);
      }
    } catch (const Untrackable& reason) {
      why_uncacheable_ = reason.what();
    }
  }

  std::vector<DevicePart> parts_with_log(const std::string& log) const {
    std::vector<DevicePart> parts;
    parts.reserve(devices_.size());
    for (cl_device_id device : devices_) {
      parts.push_back({device, request_.options, log});
    }
    return parts;
  }

  cl_int defer() {
    const auto overlay = std::make_shared<const Overlay>(
        Overlay{.parts = parts_with_log(""), .type = CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT});
    const auto input = std::make_shared<const LinkInput>(LinkInput{request_, devices_, true});
    program_.update([&](ProgramState& state) {
      state.overlay = overlay;
      state.link_input = input;
    });
    return CL_SUCCESS;
  }

  /// The other devices for which an earlier call left the same kind of code.
  std::vector<DevicePart> kept_parts() const {
    std::vector<DevicePart> kept;
    const Overlay* overlay = before_.overlay.get();
    if (overlay != nullptr ? !overlay->stand_in : !before_.driver_has_built) {
      return kept;
    }
    cl_program code = overlay != nullptr ? overlay->stand_in->get() : program_.handle;
    for (cl_device_id device :
         query_list<cl_device_id>(next.clGetProgramInfo, code, CL_PROGRAM_DEVICES)) {
      if (contains(devices_, device) ||
          query<cl_program_binary_type>(next.clGetProgramBuildInfo, code, device,
                                        CL_PROGRAM_BINARY_TYPE) != result_type(request_)) {
        continue;
      }
      const DevicePart* part = overlay != nullptr ? overlay->part_for(device) : nullptr;
      kept.push_back({device,
                      part != nullptr ? part->options
                                      : query_text(next.clGetProgramBuildInfo, code, device,
                                                   CL_PROGRAM_BUILD_OPTIONS),
                      part != nullptr ? part->log : read_build_log(next, code, device),
                      read_binary(next, code, device)});
    }
    return kept;
  }

  /// The real thing, on the host's program.
  Attempt run_in_place() {
    // The stand-in is about to go, so the other devices that it served need real builds too.
    if (before_.overlay && before_.overlay->stand_in) {
      for (const DevicePart& part : before_.overlay->parts) {
        if (!contains(devices_, part.device)) {
          Call earlier = call_;
          earlier.options = part.options.c_str();
          earlier.pass_on(program_.handle, {part.device});
        }
      }
    }
    program_.update([](ProgramState& state) { state.driver_has_built = true; });
    return checked(
        {call_.pass_on(program_.handle, devices_), Program::retain(next, program_.handle)});
  }

  Attempt run_apart(const Devices& devices) {
    Program copy = create_program(next, program_.context, *program_.image, program_.constants);
    return checked({call_.pass_on(copy.get(), devices), std::move(copy)});
  }

  Attempt checked(Attempt attempt) {
    outdated_ |= attempt.error == CL_SUCCESS && why_uncacheable_.empty() &&
                 request_.image->format() == ImageFormat::Source &&
                 !headers_are_unchanged(request_, embedded_);
    return attempt;
  }

  Job make_job() {
    return {.context = program_.context,
            .devices = devices_,
            .request = request_,
            .why_uncacheable = why_uncacheable_,
            .run = [this] { return run_in_place(); },
            .run_apart = [this](const Devices& devices) { return run_apart(devices); },
            .why_outdated = [this] { return outdated_ ? "a header changed during the build" : ""; },
            .kept = kept_parts()};
  }

  void record(JobResult& result) {
    std::shared_ptr<const Overlay> overlay;
    if (!result.denial.empty()) {
      overlay = std::make_shared<const Overlay>(Overlay{.parts = parts_with_log(result.denial),
                                                        .status = CL_BUILD_ERROR,
                                                        .type = CL_PROGRAM_BINARY_TYPE_NONE});
    } else if (!result.parts.empty()) {
      overlay = std::make_shared<const Overlay>(
          Overlay{.stand_in = std::make_shared<const Program>(std::move(result.program)),
                  .parts = std::move(result.parts),
                  .type = result_type(request_)});
    }
    const bool linkable = call_.operation == Operation::Compile && result.error == CL_SUCCESS &&
                          why_uncacheable_.empty() && !outdated_;
    const auto input =
        linkable ? std::make_shared<const LinkInput>(LinkInput{request_, devices_}) : nullptr;
    program_.update([&](ProgramState& state) {
      state.overlay = overlay;
      state.link_input = input;
    });
  }

  TrackedProgram& program_;
  const Call& call_;
  const Devices devices_;
  const std::vector<Header> embedded_;
  const ProgramState before_;
  BuildRequest request_;
  std::string why_uncacheable_;
  bool outdated_ = false;
};

/// The specification forbids building a program that has kernels, and leaves it to the driver to
/// notice. It can notice only on the program that the kernels were made from.
bool is_refused_for_its_kernels(const TrackedProgram& program) {
  std::shared_ptr<const Overlay> keep_alive;
  return program.state().kernels > 0 && program.code(keep_alive) != program.handle &&
         next.clBuildProgram(program.code(keep_alive), 0, nullptr, nullptr, nullptr, nullptr) ==
             CL_INVALID_OPERATION;
}

/// Nothing if the call is not for the cache, and has not been made.
std::optional<cl_int> through_cache(TrackedProgram& program, const Call& call,
                                    std::optional<Devices> devices) {
  try {
    auto embedded = call.embedded_headers();
    const std::lock_guard lock(program.build_mutex);
    if (is_refused_for_its_kernels(program)) {
      return CL_INVALID_OPERATION;
    }
    const ProgramState state = program.state();
    if (!program.image || !devices || !embedded || (state.kernels > 0 && !state.overlay)) {
      return std::nullopt;
    }
    if (state.link_input && state.link_input->devices != *devices) {
      compile_if_deferred(program);
    }
    return Build(program, call, std::move(*devices), std::move(*embedded)).run();
  } catch (const std::exception& error) {
    log::warning("building without the cache: ", error.what());
    return std::nullopt;
  }
}

cl_int intercept(cl_program handle, const Call& call, cl_uint count, const cl_device_id* list,
                 Callback callback, void* user_data) {
  const ProgramPointer program = Registry::find(handle);
  if (!program) {
    return call.pass_on(handle, count, list, callback, user_data);
  }
  std::optional<cl_int> error;
  {
    const os::PreservedErrno preserved;
    error = through_cache(*program, call,
                          devices_meant(program->context, count, list, callback, user_data));
  }
  if (error) {
    // The specification lets the callback come before the call returns.
    if (callback != nullptr && *error != CL_INVALID_OPERATION) {
      callback(handle, user_data);
    }
    return *error;
  }
  const os::Stopwatch watch;
  const cl_int result = call.pass_on(handle, count, list, callback, user_data);
  if (result == CL_SUCCESS || result == CL_BUILD_PROGRAM_FAILURE ||
      result == CL_COMPILE_PROGRAM_FAILURE) {
    process_cache().count_uncacheable("the driver allows a build that the specification does not");
    process_cache().count_build(watch.elapsed());
    program->update([](ProgramState& state) {
      state.driver_has_built = true;
      state.overlay = nullptr;
      state.link_input = nullptr;
    });
  }
  return result;
}

cl_int set_constant(cl_program handle, cl_uint id, size_t size, const void* value) {
  const ProgramPointer program = Registry::find(handle);
  if (!program) {
    const cl_int error = next.clSetProgramSpecializationConstant(handle, id, size, value);
    untracked_constants = untracked_constants || error == CL_SUCCESS;
    return error;
  }
  try {
    const std::lock_guard lock(program->build_mutex);
    compile_if_deferred(*program);
    // Allocated first, so that the driver never has a value that the key lacks.
    Constants changed = program->constants;
    changed[id] = value != nullptr && size <= sizeof(cl_ulong)
                      ? std::string(static_cast<const char*>(value), size)
                      : std::string();
    const cl_int error = next.clSetProgramSpecializationConstant(handle, id, size, value);
    if (error == CL_SUCCESS) {
      program->constants = std::move(changed);
      // Drivers differ in whether a link sees a value that was set after the compile.
      program->update([](ProgramState& state) { state.link_input = nullptr; });
    }
    return error;
  } catch (const std::exception&) {
    return CL_OUT_OF_HOST_MEMORY;
  }
}

} // namespace

std::optional<Devices> devices_meant(cl_context context, cl_uint count, const cl_device_id* list,
                                     Callback callback, const void* user_data) {
  if ((count == 0) != (list == nullptr) || (callback == nullptr && user_data != nullptr)) {
    return std::nullopt;
  }
  const auto all = query_list<cl_device_id>(next.clGetContextInfo, context, CL_CONTEXT_DEVICES);
  Devices devices;
  for (cl_device_id device : count > 0 ? std::span(list, count) : std::span(all)) {
    if (!contains(all, device)) {
      return std::nullopt;
    }
    if (!contains(devices, device)) {
      devices.push_back(device);
    }
  }
  return devices.empty() ? std::nullopt : std::optional(devices);
}

void finish_deferred_compile(TrackedProgram& program) noexcept {
  try {
    if (const auto input = program.state().link_input; input && input->deferred) {
      const std::lock_guard lock(program.build_mutex);
      compile_if_deferred(program);
    }
  } catch (const std::exception& error) {
    log::warning("cannot compile: ", error.what());
  }
}

bool has_untracked_constants() {
  return untracked_constants;
}

void intercept_builds(Dispatch& table) {
  table.clBuildProgram = [](cl_program program, cl_uint count, const cl_device_id* devices,
                            const char* options, Callback callback, void* user_data) {
    return intercept(program, {Operation::Build, options}, count, devices, callback, user_data);
  };
  table.clCompileProgram = [](cl_program program, cl_uint count, const cl_device_id* devices,
                              const char* options, cl_uint header_count, const cl_program* headers,
                              const char** header_names, Callback callback, void* user_data) {
    return intercept(program, {Operation::Compile, options, header_count, headers, header_names},
                     count, devices, callback, user_data);
  };
  table.clSetProgramSpecializationConstant = set_constant;
}

} // namespace syclcache::opencl::layer
