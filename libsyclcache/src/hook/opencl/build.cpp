#include "backend/driver_profile.hpp"
#include "backend/opencl/device.hpp"
#include "hook/opencl/arguments.hpp"
#include "hook/opencl/layer.hpp"
#include "hook/opencl/rebuild.hpp"
#include "hook/opencl/spirv.hpp"
#include "image/spirv.hpp"
#include "key/headers.hpp"
#include "os/cancellation.hpp"
#include "os/log.hpp"
#include "os/system_calls.hpp"
#include "runtime/process_cache.hpp"
#include "runtime/salt.hpp"

#include <algorithm>

namespace syclcache::opencl::layer {
namespace {

/// What the driver says of a real build, without the binary.
DevicePart part_of(cl_program built, cl_device_id device) {
  const std::string options =
      query_text(next.clGetProgramBuildInfo, built, device, CL_PROGRAM_BUILD_OPTIONS);
  return {device, std::string(without_salt(options)), read_build_log(next, built, device)};
}

/// One clBuildProgram or clCompileProgram on a tracked program, under its build mutex.
class Build {
public:
  Build(TrackedProgram& program, const Call& call, Devices devices, std::vector<Header> embedded)
      : program_(program), call_(call), devices_(std::move(devices)), before_(program.state()) {
    recipe_->embedded = std::move(embedded);
    describe();
    for (cl_device_id device : devices_) {
      if (program_.recipes.try_emplace(device).second) {
        new_devices_.push_back(device);
      }
    }
    program_.update([](ProgramState& state) { state.building = true; });
  }
  Build(const Build&) = delete;
  Build& operator=(const Build&) = delete;
  ~Build() {
    program_.update([](ProgramState& state) { state.building = false; });
  }

  cl_int run() {
    if (call_.operation == Operation::Compile && request_.image->format() == ImageFormat::Spirv) {
      if (!rebuild_for_others(program_, devices_)) {
        forget(new_devices_);
        return CL_INVALID_OPERATION;
      }
      remember_recipe();
      return compile_spirv(program_, request_, devices_);
    }
    JobResult result = run_job(next, process_cache(), make_job());
    if (is_refused_) {
      forget(new_devices_);
      return CL_INVALID_OPERATION;
    }
    if (result.denial.empty()) {
      remember_recipe();
    } else {
      result.error = call_.operation == Operation::Build ? CL_BUILD_PROGRAM_FAILURE
                                                         : CL_COMPILE_PROGRAM_FAILURE;
      forget(new_devices_);
      // The denial takes the stand-in's place.
      forget(left_to_stand_in(program_, {}));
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
        track_headers(request_, recipe_->embedded);
      }
    } catch (const Untrackable& reason) {
      why_uncacheable_ = reason.what();
      recipe_->is_trackable = false;
    }
  }

  void remember_recipe() {
    for (cl_device_id device : devices_) {
      program_.recipes.at(device) = recipe_;
    }
  }

  /// For devices of which neither the driver nor the stand-in has anything.
  void forget(const Devices& devices) {
    for (cl_device_id device : devices) {
      program_.recipes.erase(device);
    }
  }

  bool has_other_devices() const { return program_.recipes.size() > devices_.size(); }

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
          kept.push_back(part_of(handle, device));
          kept.back().binary = read_binary(next, handle, device, *built);
        }
      }
    }
    return kept;
  }

  /// The real thing, on the host's program.
  Attempt run_in_place(std::string_view salt) {
    is_refused_ = !rebuild_for_others(program_, devices_);
    if (is_refused_) {
      return {CL_INVALID_OPERATION};
    }
    recipe_->was_run_in_place = true;
    const cl_int error = call_.pass_on(program_.handle, devices_, salt);
    const bool executable = error == CL_SUCCESS && call_.operation == Operation::Build;
    program_.note_real_build(executable ? devices_ : Devices());
    return {error, Program::retain(next, program_.handle)};
  }

  Attempt run_apart(const Devices& devices, std::string_view salt) {
    Program copy = create_program(next, program_.context, *program_.image, program_.constants);
    return {call_.pass_on(copy.get(), devices, salt), std::move(copy)};
  }

  /// Intel's CPU runtime answers a second build of a program with the code or the object of the
  /// first, whatever has become of its headers and constants. So only a first one can be stored.
  Attempt run_for_all(std::string_view salt) {
    if (!before_.built_in_place || !why_uncacheable_.empty() || has_other_devices()) {
      return run_in_place(salt);
    }
    if (Attempt attempt = run_apart(devices_, salt); attempt.error == CL_SUCCESS) {
      return attempt;
    }
    // A failure must show on the host's own program.
    why_not_stored_ = "the driver may have used parts of the program's earlier build";
    return run_in_place(salt);
  }

  Job make_job() {
    Job job{
        .context = program_.context,
        .devices = devices_,
        .request = request_,
        .run = [this](std::string_view salt) { return run_for_all(salt); },
        .why_not_stored = [this] { return why_not_stored_; },
    };
    // Not for objects: PoCL aborts in a link whose inputs were compiled for other sets of devices.
    // Source that cannot be tracked is built apart only as a last resort: no later call could
    // repeat its build.
    if (call_.operation == Operation::Build &&
        (recipe_->is_trackable || !can_rebuild_for_others(program_, devices_))) {
      job.run_apart = [this](const Devices& devices, std::string_view salt) {
        return run_apart(devices, salt);
      };
      job.kept = kept_parts();
    }
    // A stand-in would lack the objects and the failures of the other devices.
    if (devices_.size() + job.kept.size() < program_.recipes.size()) {
      if (why_uncacheable_.empty()) {
        why_uncacheable_ = "the program was compiled, or failed to build, for other devices before";
      }
      job.kept.clear();
    }
    job.why_uncacheable = why_uncacheable_;
    return job;
  }

  void record(JobResult& result) {
    if (result.parts.empty() && result.program && result.program.get() != program_.handle) {
      for (cl_device_id device : devices_) {
        result.parts.push_back(part_of(result.program.get(), device));
      }
    }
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
                          why_uncacheable_.empty() && why_not_stored_.empty() &&
                          !result.is_outdated;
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
  /// Those of them that no earlier call has named.
  Devices new_devices_;
  const ProgramState before_;
  const std::shared_ptr<Recipe> recipe_ = std::make_shared<Recipe>();
  BuildRequest& request_ = recipe_->request;
  std::string why_uncacheable_;
  std::string why_not_stored_;
  bool is_refused_ = false;
};

/// The specification forbids building a program that has kernels, and leaves it to the driver to
/// notice. It can notice only on the program that the kernels were made from.
bool is_refused_for_its_kernels(const TrackedProgram& program) {
  std::shared_ptr<const Overlay> keep_alive;
  return program.state().kernels > 0 && program.code(keep_alive) != program.handle &&
         next.clBuildProgram(program.code(keep_alive), 0, nullptr, nullptr, nullptr, nullptr) ==
             CL_INVALID_OPERATION;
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
    const std::lock_guard lock(program.build_mutex);
    if (is_refused_for_its_kernels(program)) {
      return CL_INVALID_OPERATION;
    }
    const ProgramState state = program.state();
    if (call.operation == Operation::Build && devices && state.kernels == 0 &&
        is_linked_already(program, *devices)) {
      return CL_SUCCESS;
    }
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

/// Whether a call that ended so got as far as the compiler.
bool reached_compiler(cl_int error) {
  return error == CL_SUCCESS || error == CL_BUILD_PROGRAM_FAILURE ||
         error == CL_COMPILE_PROGRAM_FAILURE;
}

/// Whether a program that the host made of binaries is still to be compiled: it is of SPIR, of
/// SPIR-V or of an object.
bool needs_compiler(cl_program handle) noexcept try {
  const auto devices = query_list<cl_device_id>(next.clGetProgramInfo, handle, CL_PROGRAM_DEVICES);
  return std::any_of(devices.begin(), devices.end(), [&](cl_device_id device) {
    const auto type = query<cl_program_binary_type>(next.clGetProgramBuildInfo, handle, device,
                                                    CL_PROGRAM_BINARY_TYPE);
    return type && type != CL_PROGRAM_BINARY_TYPE_NONE && type != CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  });
} catch (const std::bad_alloc&) {
  return false;
}

/// After a real build that the cache had no part in. `program` may be null.
void note_passed_build(TrackedProgram* program, std::string_view reason, os::Duration time) noexcept
    try {
  const os::PreservedErrno preserved;
  if (program != nullptr) {
    program->note_real_build({});
  }
  process_cache().count_uncacheable(reason);
  process_cache().count_build(time);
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
  const bool is_real = program || (call.operation == Operation::Build && needs_compiler(handle));
  const os::Stopwatch watch;
  const cl_int result = call.pass_on(handle, count, list, callback, user_data);
  if (is_real && reached_compiler(result)) {
    note_passed_build(program.get(),
                      program ? "the driver allows a build that the specification does not"
                              : "the program was made of a binary that is not yet an executable",
                      watch.elapsed());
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
