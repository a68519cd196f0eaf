#include "hook/opencl/parts.hpp"

#include "hook/opencl/binaries.hpp"
#include "hook/opencl/layer.hpp"
#include "os/log.hpp"
#include "os/signals.hpp"
#include "os/system_calls.hpp"

namespace syclcache::opencl::layer {

cl_program part_with(TrackedProgram& program, const char* kernel, cl_int& error) noexcept try {
  const os::PreservedErrno preserved;
  const os::DeferredCancellation deferred;
  const std::shared_ptr<PartedProgram> parted = program.state().parted;
  const auto number = kernel != nullptr ? parted->request().number_of(kernel) : std::nullopt;
  if (!number) {
    error = kernel != nullptr ? CL_INVALID_KERNEL_NAME : CL_INVALID_VALUE;
    return nullptr;
  }
  const PartedProgram::Code code = parted->code_for(*number);
  const auto& result = code.as<ProgramResult>();
  if (parted->known_whole()) {
    build_whole(program, {});
  }
  error = result.is_denied() ? CL_BUILD_PROGRAM_FAILURE : result.error;
  return error == CL_SUCCESS ? result.program.get() : nullptr;
} catch (const std::exception&) {
  error = CL_OUT_OF_HOST_MEMORY;
  return nullptr;
}

bool load_all_parts(TrackedProgram& program) {
  const os::PreservedErrno preserved;
  const os::DeferredCancellation deferred;
  return program.state().parted->load_all();
}

std::string build_whole_under_lock(TrackedProgram& program, std::string_view why) {
  const ProgramState state = program.state();
  if (!state.is_in_parts()) {
    return {};
  }
  const PartedProgram::Code code = state.parted->whole(why);
  const auto& result = code.as<ProgramResult>();
  if (result.is_denied() || code.is_transient) {
    return result.report.reason;
  }
  CallResult whole{.devices = state.results->main().devices, .code = program.handle};
  if (result.program) {
    whole.stand_in = Program::retain(next, result.program.get());
    whole.code = whole.stand_in.get();
  }
  if (result.error == CL_SUCCESS) {
    whole.type = CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
  }
  for (const DeviceBuildInfo& info : result.infos) {
    whole.infos.push_back({info.device, info.options, info.log, info.answers});
  }
  // A link that fails may leave no program that could tell of it.
  for (cl_device_id device : result.program ? Devices() : whole.devices) {
    whole.infos.push_back({device, state.parted->request().whole().options});
  }
  narrow_to_devices(program, state.parted->request().whole(), whole);
  program.record(std::move(whole));
  return {};
}

std::string build_whole(TrackedProgram& program, std::string_view why) noexcept try {
  if (!program.state().is_in_parts()) {
    return {};
  }
  const os::PreservedErrno preserved;
  const os::DeferredCancellation deferred;
  const std::lock_guard lock(program.build_lock);
  return build_whole_under_lock(program, why);
} catch (const std::exception& error) {
  log::warning("the whole of an image was not built: ", error.what());
  return {};
}

} // namespace syclcache::opencl::layer
