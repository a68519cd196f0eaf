#include "hook/opencl/build.hpp"

#include "backend/driver_profile.hpp"
#include "backend/opencl/device.hpp"
#include "backend/settings_watch.hpp"
#include "cache/cache.hpp"
#include "cache/salt.hpp"
#include "hook/opencl/binaries.hpp"
#include "hook/opencl/layer.hpp"
#include "hook/opencl/parts.hpp"
#include "image/spirv.hpp"
#include "os/log.hpp"
#include "os/signals.hpp"
#include "os/system_calls.hpp"
#include "source/headers.hpp"

#include <algorithm>
#include <atomic>

namespace syclcache::opencl::layer {

std::optional<Devices> devices_meant(cl_context context, cl_uint count, const cl_device_id* list,
                                     Callback callback, const void* user_data) {
  if ((count == 0) != (list == nullptr) || (callback == nullptr && user_data != nullptr)) {
    return std::nullopt;
  }
  const Devices all = devices_of_context(next, context);
  Devices named;
  for (cl_device_id device : count > 0 ? std::span(list, count) : std::span(all)) {
    // PoCL lists a sub-device's parent in the context, and builds for that.
    while (device != nullptr && !contains(all, device)) {
      device = parent_of(next, device);
    }
    if (device == nullptr) {
      return std::nullopt;
    }
    named.push_back(device);
  }
  Devices devices;
  for (cl_device_id device : all) {
    if (contains(named, device) && !contains(devices, device)) {
      devices.push_back(device);
    }
  }
  return devices.empty() ? std::nullopt : std::optional(devices);
}

cl_int BuildArguments::pass_on(cl_program program, cl_uint count, const cl_device_id* devices,
                               Callback callback, void* user_data) const {
  return operation == Operation::Build
             ? next.clBuildProgram(program, count, devices, options, callback, user_data)
             : next.clCompileProgram(program, count, devices, options, header_count, headers,
                                     header_names, callback, user_data);
}

cl_int BuildArguments::pass_on(cl_program program, const Devices& devices,
                               std::string_view salt) const {
  const std::string salted = with_salt(options != nullptr ? options : "", salt);
  BuildArguments call = *this;
  if (operation == Operation::Build && !salt.empty()) {
    call.options = salted.c_str();
  }
  return call.pass_on(program, static_cast<cl_uint>(devices.size()), devices.data());
}

std::optional<std::vector<Header>> BuildArguments::embedded_headers() const {
  if ((header_count == 0) != (headers == nullptr) ||
      (header_count == 0) != (header_names == nullptr)) {
    return std::nullopt;
  }
  std::vector<Header> embedded;
  for (cl_uint index = 0; index < header_count; ++index) {
    const TrackedProgramPointer header = HandleRegistry::find(headers[index]);
    if (!header || !header->image || header->image->format() != ImageFormat::Source ||
        header_names[index] == nullptr) {
      return std::nullopt;
    }
    embedded.push_back({header_names[index], *header->image});
  }
  return embedded;
}

namespace {

constexpr std::string_view second_build_reason = "the program was built a second time";

constinit std::atomic<bool> untracked_constants = false;

std::shared_ptr<const CallResult> deferred_compile(const TrackedProgram& program) {
  const ResultsPointer results = program.state().results;
  if (!results) {
    return nullptr;
  }
  const auto found = std::ranges::find(results->calls(), true, &CallResult::is_deferred);
  return found != results->calls().end() ? *found : nullptr;
}

cl_int set_constant(cl_program handle, cl_uint id, size_t size, const void* value) {
  const TrackedProgramPointer program = HandleRegistry::find(handle);
  if (!program) {
    const cl_int error = next.clSetProgramSpecializationConstant(handle, id, size, value);
    if (error == CL_SUCCESS) {
      untracked_constants = true;
    }
    return error;
  }
  // The handle of a deferred link is a program of SPIR-V, which a linked program is not.
  if (!program->image && program->state().parted) {
    return CL_INVALID_PROGRAM;
  }
  try {
    const os::PreservedErrno preserved;
    const os::DeferredCancellation deferred;
    const std::lock_guard lock(program->build_lock);
    compile_if_deferred(*program);
    // Allocated first, so that the driver never has a value that the key lacks.
    Constants changed = program->constants;
    changed[id] = value != nullptr && size <= sizeof(cl_ulong)
                      ? std::string(static_cast<const char*>(value), size)
                      : std::string();
    const cl_int error = next.clSetProgramSpecializationConstant(handle, id, size, value);
    if (error == CL_SUCCESS) {
      program->constants = std::move(changed);
      // A link describes such a program by its binary alone, which does not show the constant.
      if (program->recompilation) {
        untracked_constants = true;
      }
      program->update([](ProgramState& state) { ++state.constants_set; });
    }
    return error;
  } catch (const std::exception&) {
    return CL_OUT_OF_HOST_MEMORY;
  }
}

cl_int failure_of(const BuildArguments& call) {
  return call.operation == Operation::Build ? CL_BUILD_PROGRAM_FAILURE : CL_COMPILE_PROGRAM_FAILURE;
}

/// Returns, after an error, whether the driver has noted a failed build. If not, it has refused the
/// call and left the program as it was.
bool has_failed(cl_program program, const Devices& devices) {
  return std::ranges::any_of(devices, [&](cl_device_id device) {
    return query<cl_build_status>(next.clGetProgramBuildInfo, program, device,
                                  CL_PROGRAM_BUILD_STATUS) == CL_BUILD_ERROR;
  });
}

/// One clBuildProgram or clCompileProgram on a tracked program, under its build lock.
class InterceptedBuild {
public:
  InterceptedBuild(TrackedProgram& program, const BuildArguments& call, Devices devices,
                   const std::vector<Header>& embedded)
      : program_(program), call_(call),
        cached_call_{.context = program.context, .devices = std::move(devices)} {
    describe(embedded);
    // Only a program's first call is deferred, so that parts never stand beside another result.
    cached_call_.on_miss = {.action = OnMiss::BuildOrDefer,
                            .why_whole = program.state().results ? second_build_reason : ""};
    cached_call_.run = [this](std::string_view salt) { return run_for_real(salt); };
    program_.update([](ProgramState& state) { state.building = true; });
  }
  InterceptedBuild(const InterceptedBuild&) = delete;
  InterceptedBuild& operator=(const InterceptedBuild&) = delete;
  ~InterceptedBuild() {
    program_.update([](ProgramState& state) { state.building = false; });
  }

  cl_int run() {
    // Not for objects: PoCL aborts in a link whose inputs were compiled for other sets of devices.
    if (call_.operation == Operation::Compile || cached_call_.devices.size() == 1 ||
        !can_be_cached(next, cached_call_)) {
      return run_and_record();
    }
    // Each kind of device has its own entry, and only those without one are built for.
    cl_int first_error = CL_SUCCESS;
    std::vector<Devices> kinds = kinds_of_devices(next, cached_call_.devices);
    if (kinds.size() > 1) {
      cached_call_.on_miss.why_whole = unlike_devices_reason;
    }
    for (Devices& kind : kinds) {
      cached_call_.devices = std::move(kind);
      const cl_int error = run_and_record();
      first_error = first_error == CL_SUCCESS ? error : first_error;
    }
    return first_error;
  }

private:
  void describe(const std::vector<Header>& embedded) {
    const Image& image = *program_.image;
    cached_call_.request = {.operation = call_.operation,
                            .image = image,
                            .options = call_.options != nullptr ? call_.options : "",
                            .constants = canonical_constants(image.bytes(), program_.constants)};
    cached_call_.why_uncacheable = track_source_headers(cached_call_.request, embedded);
    if (const std::optional<Recompilation>& compile = program_.recompilation) {
      cached_call_.request.options = compile->request.options;
      cached_call_.why_uncacheable = compile->why_unknown;
    }
    // Its object must be the host's own program, since a link may read the constants from that.
    if (is_spirv_compile(cached_call_.request) && program_.state().was_compiled) {
      cached_call_.why_uncacheable =
          "the driver may keep the constants of the program's earlier build";
    }
  }

  /// Intel's CPU runtime answers a second build of a program with the code or the object of the
  /// first, whatever has become of its headers and constants. So a second one that is going to be
  /// stored is made on a copy, which then stands in.
  ProgramResult run_for_real(std::string_view salt) {
    Program target;
    BuildArguments call = call_;
    if (program_.recompilation && program_.recompilation->why_unknown.empty()) {
      target = create_program(next, program_.context, *program_.image, program_.constants);
      call.options = cached_call_.request.options.c_str();
    } else if (program_.state().was_compiled && can_be_cached(next, cached_call_)) {
      target = create_program(next, program_.context, *program_.image, program_.constants);
    } else {
      program_.update([](ProgramState& state) { state.was_compiled = true; });
      target = Program::retain(next, program_.handle);
    }
    const cl_int error = call.pass_on(target.get(), cached_call_.devices, salt);
    return {error, std::move(target)};
  }

  cl_int run_and_record() {
    ProgramResult result = get_or_build_program(next, process_cache(), cached_call_);
    if (result.parted) {
      program_.record(cached_call_.devices, std::move(result.parted));
      return CL_SUCCESS;
    }
    CallResult outcome{.devices = cached_call_.devices,
                       .code = result.program ? result.program.get() : program_.handle,
                       .infos = std::move(result.infos)};
    if (result.is_denied()) {
      result.error = failure_of(call_);
      for (cl_device_id device : cached_call_.devices) {
        outcome.infos.push_back({device, cached_call_.request.options, result.report.reason});
      }
    } else if (result.error == CL_SUCCESS) {
      outcome.type = result_type(cached_call_.request);
      outcome.is_deferred = !result.program;
    } else if (!has_failed(outcome.code, cached_call_.devices)) {
      return result.error;
    }
    if (outcome.type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT) {
      outcome.link_input = {cached_call_.request,
                            cached_call_.why_uncacheable.empty() && !result.report.is_outdated,
                            program_.state().constants_set};
    }
    if (outcome.code != program_.handle) {
      outcome.stand_in = std::move(result.program);
    }
    narrow_to_devices(program_, cached_call_.request, outcome);
    program_.record(std::move(outcome));
    return result.error;
  }

  TrackedProgram& program_;
  const BuildArguments& call_;
  BuildCall cached_call_;
};

/// The specification forbids building a program that has kernels, and leaves it to the driver to
/// notice. It can notice only on the program that the kernels were made from. Where that is of
/// binaries, asking it compiles nothing.
bool is_refused_for_its_kernels(const ProgramState& state) {
  if (state.kernels > 0 && !state.part_programs().empty()) {
    return true;
  }
  if (state.kernels == 0 || !state.results || !state.results->main().stand_in) {
    return false;
  }
  const CallResult& call = state.results->main();
  return call.infos.empty() || next.clBuildProgram(call.code, 0, nullptr, nullptr, nullptr,
                                                   nullptr) == CL_INVALID_OPERATION;
}

/// Returns whether a build must be answered with success without reaching the driver. The
/// specification has no build of what a link made, yet PoCL and Intel's CPU runtime accept one, and
/// PoCL may abort in it.
bool is_linked_already(const TrackedProgram& program, const Devices& devices) {
  return !program.image && quirks_of(next, devices.front()).aborts_in_build_after_link &&
         query<cl_program_binary_type>(next.clGetProgramBuildInfo, program.handle, devices.front(),
                                       CL_PROGRAM_BINARY_TYPE) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

/// Returns whether the program is that of a link which the driver has not done itself, on a driver
/// that would refuse the call for a link of its own.
bool is_refused_as_linked(const TrackedProgram& program, const ProgramState& state) {
  if (program.image || !state.results) {
    return false;
  }
  const CallResult& link = state.results->main();
  return link.is_executable() && (state.parted || !link.infos.empty()) &&
         quirks_of(next, link.devices.front()).refuses_build_after_link;
}

/// Takes the call through the cache. Returns nothing if the call is not for the cache, and has not
/// been made.
std::optional<cl_int> through_cache(TrackedProgram& program, const BuildArguments& call,
                                    cl_uint count, const cl_device_id* list, Callback callback,
                                    const void* user_data) {
  try {
    auto devices = devices_meant(program.context, count, list, callback, user_data);
    if (program.recompilation && devices) {
      const Devices own = devices_of_binary(program);
      if (count == 0) {
        devices = own;
      } else if (!std::ranges::all_of(*devices, [&](auto each) { return contains(own, each); })) {
        devices.reset();
      }
    }
    auto embedded = call.embedded_headers();
    const std::lock_guard lock(program.build_lock);
    const ProgramState state = program.state();
    // In a forked child, a build that one of the parent's threads had begun never ends. The
    // specification has this error for it, and the driver may hang in any further work on it.
    if (state.building || is_refused_for_its_kernels(state) ||
        is_refused_as_linked(program, state)) {
      return CL_INVALID_OPERATION;
    }
    build_whole_under_lock(program, second_build_reason);
    if (program.state().is_in_parts()) {
      return failure_of(call);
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
    return InterceptedBuild(program, call, std::move(*devices), *embedded).run();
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
bool needs_compiler(cl_program handle, const BuildArguments& call) noexcept try {
  const auto devices = query_list<cl_device_id>(next.clGetProgramInfo, handle, CL_PROGRAM_DEVICES);
  return std::any_of(devices.begin(), devices.end(), [&](cl_device_id device) {
    const auto type = query<cl_program_binary_type>(next.clGetProgramBuildInfo, handle, device,
                                                    CL_PROGRAM_BINARY_TYPE);
    return type && type != CL_PROGRAM_BINARY_TYPE_NONE &&
           type != CL_PROGRAM_BINARY_TYPE_EXECUTABLE &&
           (call.operation == Operation::Build || !quirks_of(next, device).compiles_spirv_at_link);
  });
} catch (const std::bad_alloc&) {
  return false;
}

/// After the host's own call has reached the compiler: from now on the driver speaks for the
/// devices, and for all of them if their list was not valid.
void note_hosts_call(TrackedProgram& program, const BuildArguments& call, cl_uint count,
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

/// Carries out a build or a compile. `program` is null if the layer leaves the program alone.
cl_int carry_out(const TrackedProgramPointer& program, cl_program handle,
                 const BuildArguments& call, cl_uint count, const cl_device_id* list,
                 Callback callback, void* user_data) {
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
  // The handle of a link that was deferred is not the linked program, which alone knows the answer.
  if (const ProgramState state = program && !has_image ? program->state() : ProgramState();
      state.parted) {
    const cl_int refusal = state.is_in_parts()
                               ? CL_INVALID_OPERATION
                               : call.pass_on(state.results->main().code, count, list);
    if (callback != nullptr && reached_compiler(refusal)) {
      callback(handle, user_data);
    }
    return refusal;
  }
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

cl_int intercept(cl_program handle, const BuildArguments& call, cl_uint count,
                 const cl_device_id* list, Callback callback, void* user_data) {
  const TrackedProgramPointer program = HandleRegistry::find(handle);
  // The driver compiles the SPIR-V inside a foreign binary only in a build.
  if (!program || !program->recompilation ||
      (call.operation == Operation::Build && !program->state().is_left_to_driver)) {
    return carry_out(program, handle, call, count, list, callback, user_data);
  }
  if (program->state().kernels > 0) {
    return CL_INVALID_OPERATION;
  }
  const cl_int error = carry_out(nullptr, handle, call, count, list, callback, user_data);
  if (reached_compiler(error)) {
    // Releasing the stand-in calls the driver, which must not happen inside the update.
    ResultsPointer outdated;
    program->update([&outdated](ProgramState& state) {
      state.results.swap(outdated);
      state.is_left_to_driver = true;
    });
  }
  return error;
}

} // namespace

void compile_if_deferred(TrackedProgram& program, const Devices& replaced) {
  const auto promised = deferred_compile(program);
  if (!promised || promised->devices == replaced) {
    return;
  }
  notice_changed_settings();
  process_cache().build_directly({}, [&] {
    program.update([](ProgramState& state) { state.was_compiled = true; });
    const BuildArguments call{Operation::Compile, promised->link_input->request.options.c_str()};
    CallResult result{.devices = promised->devices, .code = program.handle};
    if (call.pass_on(program.handle, promised->devices) == CL_SUCCESS) {
      result.type = promised->type;
      result.link_input = promised->link_input;
    }
    program.record(std::move(result));
    return true;
  });
}

void finish_deferred_compile(TrackedProgram& program) {
  if (deferred_compile(program)) {
    const std::lock_guard lock(program.build_lock);
    compile_if_deferred(program);
  }
}

bool has_untracked_constants() {
  return untracked_constants;
}

void intercept_constants(Dispatch& table) {
  table.clSetProgramSpecializationConstant = set_constant;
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
}

} // namespace syclcache::opencl::layer
