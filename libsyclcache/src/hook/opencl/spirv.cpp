#include "hook/opencl/spirv.hpp"

#include "backend/driver_profile.hpp"
#include "backend/opencl/device.hpp"
#include "hook/opencl/arguments.hpp"
#include "hook/opencl/layer.hpp"
#include "key/options.hpp"
#include "os/cancellation.hpp"
#include "os/log.hpp"
#include "runtime/process_cache.hpp"

#include <algorithm>
#include <atomic>

namespace syclcache::opencl::layer {
namespace {

constinit std::atomic<bool> untracked_constants = false;

/// Whether a compile of SPIR-V can be put off: it has only options that no driver would reject,
/// since the error would then come late, from the link.
bool can_defer(const BuildRequest& request) {
  constexpr std::string_view harmless[] = {
      "-cl-opt-disable", "-cl-fast-relaxed-math", "-cl-fp32-correctly-rounded-divide-sqrt", "-g",
      "-ze-intel-enable-auto-large-GRF-mode", "-ze-intel-128-GRF-per-thread",
      "-ze-opt-large-register-file", "-vc-codegen", "-disable-finalizer-msg",
      // DPC++'s -ftarget-compile-fast.
      "-igc_opts", "'PartitionUnit=1,SubroutineThreshold=50000'"};
  const std::vector<std::string> tokens = option_tokens(request.options);
  return std::all_of(tokens.begin(), tokens.end(), [&](const std::string& token) {
    return std::find(std::begin(harmless), std::end(harmless), token) != std::end(harmless);
  });
}

bool has_unknown_settings(cl_device_id device) try {
  return !why_settings_are_unknown(facts_of(next, device).family).empty();
} catch (const std::runtime_error&) {
  // The device cannot be identified, which must not keep it from compiling.
  return true;
}

cl_int compile_now(TrackedProgram& program, const BuildRequest& request, const Devices& devices) {
  // A driver that has worked on the program before may keep the constants of that time.
  const auto compiled =
      std::ranges::any_of(devices, has_unknown_settings) || program.state().built_in_place
          ? nullptr
          : std::make_shared<const LinkInput>(LinkInput{request, devices});
  const os::Stopwatch watch;
  const cl_int error =
      Call{Operation::Compile, request.options.c_str()}.pass_on(program.handle, devices);
  process_cache().count_build(watch.elapsed());
  program.note_real_build({});
  if (error == CL_SUCCESS) {
    program.update([&](ProgramState& state) { state.link_input = compiled; });
  }
  return error;
}

cl_int set_constant(cl_program handle, cl_uint id, size_t size, const void* value) {
  const ProgramPointer program = Registry::find(handle);
  if (!program) {
    const cl_int error = next.clSetProgramSpecializationConstant(handle, id, size, value);
    if (error == CL_SUCCESS) {
      untracked_constants = true;
    }
    return error;
  }
  try {
    const os::DeferredCancellation deferred;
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

cl_int compile_spirv(TrackedProgram& program, const BuildRequest& request, const Devices& devices) {
  if (!can_defer(request) || program.state().built_in_place) {
    return compile_now(program, request, devices);
  }
  const auto overlay =
      std::make_shared<const Overlay>(Overlay{.parts = equal_parts(devices, request.options, ""),
                                              .type = CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT});
  const auto input = std::make_shared<const LinkInput>(LinkInput{request, devices, true});
  program.update([&](ProgramState& state) {
    state.overlay = overlay;
    state.link_input = input;
  });
  return CL_SUCCESS;
}

void compile_if_deferred(TrackedProgram& program) {
  if (const auto input = program.state().link_input; input && input->deferred) {
    compile_now(program, input->request, input->devices);
  }
}

void finish_deferred_compile(TrackedProgram& program) noexcept {
  try {
    if (const auto input = program.state().link_input; input && input->deferred) {
      const os::DeferredCancellation deferred;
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

void intercept_constants(Dispatch& table) {
  table.clSetProgramSpecializationConstant = set_constant;
}

} // namespace syclcache::opencl::layer
