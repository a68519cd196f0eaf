#include "hook/opencl/spirv.hpp"

#include "backend/settings_watch.hpp"
#include "cache/process_cache.hpp"
#include "hook/opencl/arguments.hpp"
#include "hook/opencl/layer.hpp"
#include "os/cancellation.hpp"
#include "os/system_calls.hpp"

#include <algorithm>
#include <atomic>

namespace syclcache::opencl::layer {
namespace {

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
  const ProgramPointer program = Registry::find(handle);
  if (!program) {
    const cl_int error = next.clSetProgramSpecializationConstant(handle, id, size, value);
    if (error == CL_SUCCESS) {
      untracked_constants = true;
    }
    return error;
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
      program->update([](ProgramState& state) { ++state.constants_set; });
    }
    return error;
  } catch (const std::exception&) {
    return CL_OUT_OF_HOST_MEMORY;
  }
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
    const Call call{Operation::Compile, promised->link_input->request.options.c_str()};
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

} // namespace syclcache::opencl::layer
