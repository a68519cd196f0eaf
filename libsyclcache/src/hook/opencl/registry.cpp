#include "hook/opencl/registry.hpp"

#include "backend/opencl/device.hpp"
#include "hook/opencl/layer.hpp"

#include <unordered_map>

#include <pthread.h>

// A driver keeps a program alive for its kernels, and the host may get it back from one of them.
// Kernels of a stand-in would not do that for the host's program. So the host's last release of a
// program is passed on only when its last kernel has gone too.
namespace syclcache::opencl::layer {
namespace {

struct TrackedKernel {
  ProgramPointer program;
  unsigned references = 1;
};

struct Tables {
  std::mutex mutex;
  std::unordered_map<cl_program, ProgramPointer> programs;
  std::unordered_map<cl_kernel, TrackedKernel> kernels;
};

/// Never destroyed: hosts release programs from static destructors, in forked children too.
Tables& tables() {
  static Tables* const instance = [] {
    const auto lock = [] { tables().mutex.lock(); };
    const auto unlock = [] { tables().mutex.unlock(); };
    auto* created = new Tables;
    ::pthread_atfork(lock, unlock, unlock);
    return created;
  }();
  return *instance;
}

} // namespace

Devices Overlay::devices() const {
  Devices devices;
  for (const DevicePart& part : parts) {
    devices.push_back(part.device);
  }
  return devices;
}

const DevicePart* Overlay::part_for(cl_device_id device) const {
  // Some drivers take a sub-device for the device that it is a part of.
  for (; device != nullptr; device = parent_of(next, device)) {
    for (const DevicePart& part : parts) {
      if (part.device == device) {
        return &part;
      }
    }
  }
  return nullptr;
}

std::vector<DevicePart> equal_parts(const Devices& devices, const std::string& options,
                                    const std::string& log) {
  std::vector<DevicePart> parts;
  parts.reserve(devices.size());
  for (cl_device_id device : devices) {
    parts.push_back({device, options, log});
  }
  return parts;
}

void TrackedProgram::note_real_build(const Devices& with_executable) {
  const auto devices = std::make_shared<const Devices>(with_executable);
  update([&](ProgramState& state) {
    state.built_in_place = devices;
    state.overlay = nullptr;
    state.link_input = nullptr;
  });
}

ProgramState TrackedProgram::state() const {
  const std::lock_guard lock(tables().mutex);
  return state_;
}

void TrackedProgram::update(const std::function<void(ProgramState&)>& change) {
  // The copy outlives the lock, so that a stand-in that is replaced is released outside it.
  ProgramState before;
  const std::lock_guard lock(tables().mutex);
  before = state_;
  change(state_);
}

cl_program TrackedProgram::code(std::shared_ptr<const Overlay>& keep_alive) const {
  keep_alive = state().overlay;
  return keep_alive && keep_alive->stand_in ? keep_alive->stand_in->get() : handle;
}

void Registry::add(const ProgramPointer& program) {
  // A record under this address belongs to a program that was released behind our back.
  ProgramPointer outdated = program;
  const std::lock_guard lock(tables().mutex);
  tables().programs[program->handle].swap(outdated);
}

ProgramPointer Registry::find(cl_program handle) {
  const std::lock_guard lock(tables().mutex);
  const auto found = tables().programs.find(handle);
  return found != tables().programs.end() ? found->second : nullptr;
}

cl_int Registry::retain(cl_program handle) {
  if (const ProgramPointer program = find(handle)) {
    const std::lock_guard lock(tables().mutex);
    if (program->state_.references++ == 0) {
      return CL_SUCCESS;
    }
  }
  return next.clRetainProgram(handle);
}

cl_int Registry::release(cl_program handle) {
  const ProgramPointer program = find(handle);
  if (!program) {
    return next.clReleaseProgram(handle);
  }
  ProgramState& state = program->state_;
  std::unique_lock lock(tables().mutex);
  if (state.references == 0) {
    return CL_INVALID_PROGRAM;
  }
  const bool last = --state.references == 0;
  if (last && state.kernels > 0) {
    return CL_SUCCESS;
  }
  lock.unlock();
  return last ? release_for_good(program) : next.clReleaseProgram(handle);
}

cl_int Registry::release_for_good(const ProgramPointer& program) {
  std::shared_ptr<const Overlay> overlay;
  {
    // The record goes first: once the driver has freed the address, another thread may get it.
    const std::lock_guard lock(tables().mutex);
    tables().programs.erase(program->handle);
    overlay.swap(program->state_.overlay);
  }
  overlay.reset();
  return next.clReleaseProgram(program->handle);
}

void Registry::add(cl_kernel kernel, const ProgramPointer& program) {
  TrackedKernel outdated{program};
  const std::lock_guard lock(tables().mutex);
  std::swap(tables().kernels[kernel], outdated);
  ++program->state_.kernels;
}

ProgramPointer Registry::program_of(cl_kernel kernel) {
  const std::lock_guard lock(tables().mutex);
  const auto found = tables().kernels.find(kernel);
  return found != tables().kernels.end() ? found->second.program : nullptr;
}

cl_int Registry::retain(cl_kernel kernel) {
  {
    const std::lock_guard lock(tables().mutex);
    if (const auto found = tables().kernels.find(kernel); found != tables().kernels.end()) {
      ++found->second.references;
    }
  }
  return next.clRetainKernel(kernel);
}

cl_int Registry::release(cl_kernel kernel) {
  ProgramPointer program;
  {
    const std::lock_guard lock(tables().mutex);
    const auto found = tables().kernels.find(kernel);
    if (found != tables().kernels.end() && --found->second.references == 0) {
      program = std::move(found->second.program);
      tables().kernels.erase(found);
    }
  }
  const cl_int error = next.clReleaseKernel(kernel);
  if (program) {
    std::unique_lock lock(tables().mutex);
    if (--program->state_.kernels == 0 && program->state_.references == 0) {
      lock.unlock();
      release_for_good(program);
    }
  }
  return error;
}

} // namespace syclcache::opencl::layer
