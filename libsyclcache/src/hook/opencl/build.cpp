#include "hook/opencl/arguments.hpp"
#include "hook/opencl/layer.hpp"
#include "hook/opencl/spirv.hpp"
#include "image/spirv.hpp"
#include "key/headers.hpp"
#include "os/log.hpp"
#include "os/system_calls.hpp"
#include "runtime/process_cache.hpp"

namespace syclcache::opencl::layer {
namespace {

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
      return compile_spirv(program_, request_, devices_);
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

  /// The other devices for which an earlier call left an executable.
  std::vector<DevicePart> kept_parts() const {
    std::vector<DevicePart> kept;
    if (const Overlay* overlay = before_.overlay.get()) {
      for (const DevicePart& part : overlay->parts) {
        if (overlay->type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE &&
            !contains(devices_, part.device)) {
          kept.push_back(
              {part.device, part.options, part.log, part.answers,
               read_binary(next, overlay->stand_in->get(), part.device, overlay->devices())});
        }
      }
    } else if (const Devices* built = before_.built_in_place.get()) {
      cl_program handle = program_.handle;
      for (cl_device_id device : *built) {
        if (!contains(devices_, device)) {
          kept.push_back(
              {device,
               query_text(next.clGetProgramBuildInfo, handle, device, CL_PROGRAM_BUILD_OPTIONS),
               read_build_log(next, handle, device), "",
               read_binary(next, handle, device, *built)});
        }
      }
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
    const cl_int error = call_.pass_on(program_.handle, devices_);
    const bool executable = error == CL_SUCCESS && call_.operation == Operation::Build;
    program_.note_real_build(executable ? devices_ : Devices());
    return checked({error, Program::retain(next, program_.handle)});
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
    Job job{
        .context = program_.context,
        .devices = devices_,
        .request = request_,
        .why_uncacheable = why_uncacheable_,
        .run = [this] { return run_in_place(); },

        .why_outdated = [this] { return outdated_ ? "a header changed during the build" : ""; },
    };
    // Not for objects: PoCL aborts in a link whose inputs were compiled for other sets of devices.
    if (call_.operation == Operation::Build) {
      job.run_apart = [this](const Devices& devices) { return run_apart(devices); };
      job.kept = kept_parts();
    }
    return job;
  }

  void record(JobResult& result) {
    std::shared_ptr<const Overlay> overlay;
    if (!result.denial.empty()) {
      overlay = std::make_shared<const Overlay>(
          Overlay{.parts = equal_parts(devices_, request_.options, result.denial),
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
    program->note_real_build({});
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
