#include "backend/driver_profile.hpp"
#include "backend/opencl/device.hpp"
#include "cache/process_cache.hpp"
#include "hook/opencl/arguments.hpp"
#include "hook/opencl/layer.hpp"
#include "hook/opencl/spirv.hpp"
#include "image/spirv.hpp"
#include "key/headers.hpp"
#include "os/cancellation.hpp"
#include "os/log.hpp"
#include "os/system_calls.hpp"

#include <algorithm>

namespace syclcache::opencl::layer {
namespace {

cl_int failure_of(const Call& call) {
  return call.operation == Operation::Build ? CL_BUILD_PROGRAM_FAILURE : CL_COMPILE_PROGRAM_FAILURE;
}

/// After an error: whether the driver has noted a failure. If not, it has refused the call and left
/// the program as it was.
bool has_failed(cl_program program, const Devices& devices) {
  return std::ranges::any_of(devices, [&](cl_device_id device) {
    return query<cl_build_status>(next.clGetProgramBuildInfo, program, device,
                                  CL_PROGRAM_BUILD_STATUS) == CL_BUILD_ERROR;
  });
}

/// One clBuildProgram or clCompileProgram on a tracked program, under its build lock.
class Build {
public:
  Build(TrackedProgram& program, const Call& call, Devices devices,
        const std::vector<Header>& embedded)
      : program_(program), call_(call),
        job_{.context = program.context, .devices = std::move(devices)} {
    describe(embedded);
    job_.run = [this](std::string_view salt) { return run_for_real(salt); };
    program_.update([](ProgramState& state) { state.building = true; });
  }
  Build(const Build&) = delete;
  Build& operator=(const Build&) = delete;
  ~Build() {
    program_.update([](ProgramState& state) { state.building = false; });
  }

  cl_int run() {
    // Not for objects: PoCL aborts in a link whose inputs were compiled for other sets of devices.
    if (call_.operation == Operation::Compile || job_.devices.size() == 1 ||
        !can_be_cached(next, job_)) {
      return run_and_record();
    }
    // Each kind of device has its own entry, and only those without one are built for.
    cl_int first_error = CL_SUCCESS;
    for (Devices& kind : kinds_of_devices(next, job_.devices)) {
      job_.devices = std::move(kind);
      const cl_int error = run_and_record();
      first_error = first_error == CL_SUCCESS ? error : first_error;
    }
    return first_error;
  }

private:
  void describe(const std::vector<Header>& embedded) {
    const Image& image = *program_.image;
    job_.request = {.operation = call_.operation,
                    .image = image,
                    .options = call_.options != nullptr ? call_.options : "",
                    .constants = canonical_constants(image.bytes(), program_.constants)};
    try {
      if (image.format() == ImageFormat::Source) {
        track_headers(job_.request, embedded);
      }
    } catch (const Untrackable& reason) {
      job_.why_uncacheable = reason.what();
    }
    // Its object must be the host's own program, since a link may read the constants from that.
    if (is_spirv_compile(job_.request) && program_.state().was_compiled) {
      job_.why_uncacheable = "the driver may keep the constants of the program's earlier build";
    }
  }

  /// Intel's CPU runtime answers a second build of a program with the code or the object of the
  /// first, whatever has become of its headers and constants. So a second one that is going to be
  /// stored is made on a copy, which then stands in.
  Attempt run_for_real(std::string_view salt) {
    Program target;
    if (program_.state().was_compiled && can_be_cached(next, job_)) {
      target = create_program(next, program_.context, *program_.image, program_.constants);
    } else {
      program_.update([](ProgramState& state) { state.was_compiled = true; });
      target = Program::retain(next, program_.handle);
    }
    const cl_int error = call_.pass_on(target.get(), job_.devices, salt);
    return {error, std::move(target)};
  }

  cl_int run_and_record() {
    JobResult result = run_job(next, process_cache(), job_);
    CallResult outcome{.devices = job_.devices,
                       .code = result.program ? result.program.get() : program_.handle,
                       .parts = std::move(result.parts)};
    if (!result.denial.empty()) {
      result.error = failure_of(call_);
      for (cl_device_id device : job_.devices) {
        outcome.parts.push_back({device, job_.request.options, result.denial});
      }
    } else if (result.error == CL_SUCCESS) {
      outcome.type = result_type(job_.request);
      outcome.is_deferred = !result.program;
    } else if (!has_failed(outcome.code, job_.devices)) {
      return result.error;
    }
    if (outcome.type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT) {
      outcome.link_input = {job_.request, job_.why_uncacheable.empty() && !result.is_outdated,
                            program_.state().constants_set};
    }
    if (outcome.code != program_.handle) {
      outcome.stand_in = std::move(result.program);
    }
    program_.record(std::move(outcome));
    return result.error;
  }

  TrackedProgram& program_;
  const Call& call_;
  Job job_;
};

/// The specification forbids building a program that has kernels, and leaves it to the driver to
/// notice. It can notice only on the program that the kernels were made from. Where that is of
/// binaries, asking it compiles nothing.
bool is_refused_for_its_kernels(const ProgramState& state) {
  if (state.kernels == 0 || !state.results || !state.results->main().stand_in) {
    return false;
  }
  const CallResult& call = state.results->main();
  return call.parts.empty() || next.clBuildProgram(call.code, 0, nullptr, nullptr, nullptr,
                                                   nullptr) == CL_INVALID_OPERATION;
}

/// The specification has no build of what a link made, yet PoCL and Intel's CPU runtime take it
/// for done. PoCL aborts in it, though, once the program has been asked for its binary.
bool is_linked_already(const TrackedProgram& program, const Devices& devices) {
  return !program.image && facts_of(next, devices.front()).family == DriverFamily::Pocl &&
         query<cl_program_binary_type>(next.clGetProgramBuildInfo, program.handle, devices.front(),
                                       CL_PROGRAM_BINARY_TYPE) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

/// Nothing if the call is not for the cache, and has not been made.
std::optional<cl_int> through_cache(TrackedProgram& program, const Call& call, cl_uint count,
                                    const cl_device_id* list, Callback callback,
                                    const void* user_data) {
  try {
    auto devices = devices_meant(program.context, count, list, callback, user_data);
    auto embedded = call.embedded_headers();
    const std::lock_guard lock(program.build_lock);
    const ProgramState state = program.state();
    // In a forked child, a build that one of the parent's threads had begun never ends. The
    // specification has this error for it, and the driver may hang in any further work on it.
    if (state.building || is_refused_for_its_kernels(state)) {
      return CL_INVALID_OPERATION;
    }
    if (call.operation == Operation::Build && devices && state.kernels == 0 &&
        is_linked_already(program, *devices)) {
      return CL_SUCCESS;
    }
    const bool has_own_kernels =
        state.kernels > 0 && !(state.results && state.results->main().stand_in);
    if (!program.image || !devices || !embedded || has_own_kernels) {
      return std::nullopt;
    }
    compile_if_deferred(program, *devices);
    return Build(program, call, std::move(*devices), *embedded).run();
  } catch (const std::exception& error) {
    log::warning("building without the cache: ", error.what());
    return std::nullopt;
  }
}

/// Whether a call that ended so got as far as the compiler.
bool reached_compiler(cl_int error) {
  return error == CL_SUCCESS || error == CL_BUILD_PROGRAM_FAILURE ||
         error == CL_COMPILE_PROGRAM_FAILURE;
}

/// Whether the call compiles a program that the host made of binaries or by a link. It does if
/// that is of SPIR, of SPIR-V or of an object.
bool needs_compiler(cl_program handle, const Call& call) noexcept try {
  const auto devices = query_list<cl_device_id>(next.clGetProgramInfo, handle, CL_PROGRAM_DEVICES);
  return std::any_of(devices.begin(), devices.end(), [&](cl_device_id device) {
    const auto type = query<cl_program_binary_type>(next.clGetProgramBuildInfo, handle, device,
                                                    CL_PROGRAM_BINARY_TYPE);
    return type && type != CL_PROGRAM_BINARY_TYPE_NONE &&
           type != CL_PROGRAM_BINARY_TYPE_EXECUTABLE &&
           (call.operation == Operation::Build || !leaves_il_to_the_link(next, device));
  });
} catch (const std::bad_alloc&) {
  return false;
}

/// After the host's own call has reached the compiler: from now on the driver speaks for the
/// devices, and for all of them if their list was not valid.
void note_hosts_call(TrackedProgram& program, const Call& call, cl_uint count,
                     const cl_device_id* list, cl_int error) noexcept try {
  const os::PreservedErrno preserved;
  const os::DeferredCancellation deferred;
  const std::lock_guard lock(program.build_lock);
  program.update([](ProgramState& state) { state.was_compiled = true; });
  CallResult result{.devices = devices_meant(program.context, count, list, nullptr, nullptr)
                                   .value_or(devices_of_context(next, program.context)),
                    .code = program.handle};
  const BuildRequest request{.operation = call.operation,
                             .image = program.image,
                             .options = call.options != nullptr ? call.options : ""};
  if (error == CL_SUCCESS) {
    result.type = result_type(request);
  }
  if (result.type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT) {
    result.link_input = {request, false};
  }
  program.record(std::move(result));
} catch (const std::bad_alloc&) {
  log::warning("no memory to keep track of a build");
}

cl_int intercept(cl_program handle, const Call& call, cl_uint count, const cl_device_id* list,
                 Callback callback, void* user_data) {
  const ProgramPointer program = Registry::find(handle);
  std::optional<cl_int> error;
  if (program) {
    const os::PreservedErrno preserved;
    const os::DeferredCancellation deferred;
    error = through_cache(*program, call, count, list, callback, user_data);
  }
  // Drivers differ in whether they call back after refusing a call, so then they get it again.
  if (error &&
      (callback == nullptr || reached_compiler(*error) || *error == CL_INVALID_OPERATION)) {
    // The specification lets the callback come before the call returns.
    if (callback != nullptr && reached_compiler(*error)) {
      callback(handle, user_data);
    }
    return *error;
  }
  notice_changed_settings();
  const bool has_image = program && program->image;
  if (!has_image && !needs_compiler(handle, call)) {
    return call.pass_on(handle, count, list, callback, user_data);
  }
  // This is the answer if the mode denies the call.
  cl_int result = program && program->state().kernels > 0 ? CL_INVALID_OPERATION : failure_of(call);
  const std::string denial = process_cache().build_directly(
      has_image ? invalid_call_reason
                : "the program was made of a binary that is not yet an executable",
      [&] {
        result = call.pass_on(handle, count, list, callback, user_data);
        if (program && reached_compiler(result)) {
          note_hosts_call(*program, call, count, list, result);
        }
        return reached_compiler(result);
      });
  if (!denial.empty() && callback != nullptr && reached_compiler(result)) {
    callback(handle, user_data);
  }
  return result;
}

} // namespace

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
}

} // namespace syclcache::opencl::layer
