#include "hook/opencl/registry.hpp"

#include "backend/opencl/device.hpp"
#include "hook/opencl/binaries.hpp"
#include "hook/opencl/layer.hpp"
#include "image/spirv.hpp"
#include "os/log.hpp"

#include <algorithm>
#include <unordered_map>

#include <pthread.h>

namespace syclcache::opencl::layer {

const DeviceBuildInfo* CallResult::info_for(cl_device_id device) const {
  for (; device != nullptr && !infos.empty(); device = parent_of(next, device)) {
    if (const auto info = std::ranges::find(infos, device, &DeviceBuildInfo::device);
        info != infos.end()) {
      return &*info;
    }
  }
  return nullptr;
}

std::string_view CallResult::answers() const {
  return infos.empty() ? std::string_view() : infos.back().answers;
}

CallResults::CallResults(const CallResults* earlier, CallResult latest, cl_context context)
    : calls_{std::make_shared<const CallResult>(std::move(latest))}, main_(calls_.front().get()) {
  if (earlier == nullptr) {
    return;
  }
  Devices named = main_->devices;
  for (const auto& call : earlier->calls_) {
    if (!std::ranges::all_of(call->devices, [&](auto device) { return contains(named, device); })) {
      calls_.push_back(call);
      named.insert(named.end(), call->devices.begin(), call->devices.end());
    }
  }
  // The first device is preferred, since Intel's GPU driver lists only the kernels of that one.
  for (cl_device_id device : devices_of_context(next, context)) {
    if (const CallResult* call = of(device); call != nullptr && call->is_executable()) {
      main_ = call;
      break;
    }
  }
}

const CallResult* CallResults::of(cl_device_id device) const {
  // Some drivers take a sub-device for the device that it is a part of.
  for (; device != nullptr; device = parent_of(next, device)) {
    for (const auto& call : calls_) {
      if (contains(call->devices, device)) {
        return call.get();
      }
    }
  }
  return nullptr;
}

Buffer CallResults::binary_for(cl_device_id device) const {
  const CallResult* call = of(device);
  if (call == nullptr || call->type == CL_PROGRAM_BINARY_TYPE_NONE) {
    return {};
  }
  // PoCL gives back no binary that it has not built, such as a library's.
  const DeviceBuildInfo* info = call->info_for(device);
  return info != nullptr && !info->binary.empty()
             ? Buffer(info->binary.view())
             : read_binary(next, call->code, device, call->devices);
}

namespace {

struct TrackedKernel {
  TrackedProgramPointer program;
  std::shared_ptr<const Siblings> siblings;
  unsigned references = 1;
};

struct Tables {
  std::mutex mutex;
  std::unordered_map<cl_program, TrackedProgramPointer> programs;
  std::unordered_map<cl_kernel, TrackedKernel> kernels;
};

constinit std::atomic<bool> any_siblings = false;

/// Never destroyed: hosts release programs from static destructors, in forked children too.
Tables& tables() {
  static Tables* const instance = [] {
    const auto lock = [] { tables().mutex.lock(); };
    const auto unlock = [] { tables().mutex.unlock(); };
    const auto unlock_in_child = [] {
      BuildLock::note_fork();
      tables().mutex.unlock();
    };
    auto* created = new Tables;
    ::pthread_atfork(lock, unlock, unlock_in_child);
    return created;
  }();
  return *instance;
}

/// A launch holds the program of its kernel, which may be a stand-in. This makes each stand-in hold
/// the host's program in turn, so that the host's release callback does not come too early.
void hold_until_stand_ins_go(cl_program handle, const ProgramState& state) {
  const auto release = [](cl_program /*stand_in*/, void* held) {
    next.clReleaseProgram(static_cast<cl_program>(held));
  };
  std::vector<cl_program> stand_ins = state.part_programs();
  for (const auto& call : state.results->calls()) {
    if (call->stand_in) {
      stand_ins.push_back(call->code);
    }
  }
  for (cl_program stand_in : stand_ins) {
    if (next.clSetProgramReleaseCallback(stand_in, release, handle) == CL_SUCCESS) {
      next.clRetainProgram(handle);
    }
  }
}

/// A program that cannot be tracked is left to the driver.
template <class MakeImage>
cl_program track(cl_program program, cl_context context, const MakeImage& make_image) {
  try {
    if (program != nullptr) {
      HandleRegistry::add(std::make_shared<TrackedProgram>(program, context, make_image()));
    }
  } catch (const std::bad_alloc&) {
    log::warning("no memory to keep track of a program");
  }
  return program;
}

cl_program create_with_source(cl_context context, cl_uint count, const char** strings,
                              const size_t* lengths, cl_int* error) {
  return track(
      next.clCreateProgramWithSource(context, count, strings, lengths, error), context, [&] {
        std::string source;
        for (cl_uint index = 0; index < count; ++index) {
          const bool terminated = lengths == nullptr || lengths[index] == 0;
          source.append(strings[index], terminated ? std::strlen(strings[index]) : lengths[index]);
        }
        return Image::owning(ImageFormat::Source, std::move(source));
      });
}

cl_int set_release_callback(cl_program handle, void(CL_CALLBACK* callback)(cl_program, void*),
                            void* user_data) {
  const cl_int error = next.clSetProgramReleaseCallback(handle, callback, user_data);
  if (const TrackedProgramPointer program =
          error == CL_SUCCESS ? HandleRegistry::find(handle) : nullptr) {
    program->update([](ProgramState& state) { state.has_release_callback = true; });
  }
  return error;
}

} // namespace

std::vector<cl_program> ProgramState::part_programs() const {
  std::vector<cl_program> programs;
  for (const PartedProgram::Code& part :
       parted ? parted->parts() : std::vector<PartedProgram::Code>()) {
    programs.push_back(part.as<ProgramResult>().program.get());
  }
  return programs;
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

void TrackedProgram::record(CallResult result) {
  const auto results =
      std::make_shared<const CallResults>(state().results.get(), std::move(result), context);
  update([&](ProgramState& state) { state.results = results; });
}

void TrackedProgram::record(const Devices& devices, std::shared_ptr<PartedProgram> parted) {
  update([&](ProgramState& state) { state.parted = std::move(parted); });
  record({.devices = devices,
          .code = handle,
          .type = CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
          .is_in_parts = true});
}

void HandleRegistry::add(const TrackedProgramPointer& program) {
  // A record under this address belongs to a program that was released behind our back.
  TrackedProgramPointer outdated = program;
  const std::lock_guard lock(tables().mutex);
  tables().programs[program->handle].swap(outdated);
}

TrackedProgramPointer HandleRegistry::find(cl_program handle) {
  const std::lock_guard lock(tables().mutex);
  const auto found = tables().programs.find(handle);
  return found != tables().programs.end() ? found->second : nullptr;
}

cl_int HandleRegistry::retain(cl_program handle) {
  if (const TrackedProgramPointer program = find(handle)) {
    const std::lock_guard lock(tables().mutex);
    if (program->state_.references++ == 0) {
      return CL_SUCCESS;
    }
  }
  return next.clRetainProgram(handle);
}

cl_int HandleRegistry::release(cl_program handle) {
  const TrackedProgramPointer program = find(handle);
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

cl_int HandleRegistry::release_for_good(const TrackedProgramPointer& program) {
  ProgramState last;
  {
    // The record goes first: once the driver has freed the address, another thread may get it.
    const std::lock_guard lock(tables().mutex);
    tables().programs.erase(program->handle);
    last = program->state_;
    program->state_.results.reset();
    program->state_.parted.reset();
  }
  if (last.results && last.has_release_callback) {
    hold_until_stand_ins_go(program->handle, last);
  }
  last = {};
  return next.clReleaseProgram(program->handle);
}

void HandleRegistry::add(cl_kernel kernel, const TrackedProgramPointer& program,
                         std::shared_ptr<const Siblings> siblings) {
  if (siblings) {
    any_siblings = true;
  }
  TrackedKernel outdated{program, std::move(siblings)};
  const std::lock_guard lock(tables().mutex);
  std::swap(tables().kernels[kernel], outdated);
  ++program->state_.kernels;
}

TrackedProgramPointer HandleRegistry::program_of(cl_kernel kernel) {
  const std::lock_guard lock(tables().mutex);
  const auto found = tables().kernels.find(kernel);
  return found != tables().kernels.end() ? found->second.program : nullptr;
}

std::shared_ptr<const Siblings> HandleRegistry::siblings_of(cl_kernel kernel) {
  if (!any_siblings) {
    return nullptr;
  }
  const std::lock_guard lock(tables().mutex);
  const auto found = tables().kernels.find(kernel);
  return found != tables().kernels.end() ? found->second.siblings : nullptr;
}

cl_int HandleRegistry::retain(cl_kernel kernel) {
  {
    const std::lock_guard lock(tables().mutex);
    if (const auto found = tables().kernels.find(kernel); found != tables().kernels.end()) {
      ++found->second.references;
    }
  }
  return next.clRetainKernel(kernel);
}

cl_int HandleRegistry::release(cl_kernel kernel) {
  TrackedProgramPointer program;
  std::shared_ptr<const Siblings> siblings;
  {
    const std::lock_guard lock(tables().mutex);
    const auto found = tables().kernels.find(kernel);
    if (found != tables().kernels.end() && --found->second.references == 0) {
      program = std::move(found->second.program);
      siblings = std::move(found->second.siblings);
      tables().kernels.erase(found);
    }
  }
  siblings.reset();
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

cl_program track_il(cl_program program, cl_context context, const void* il, std::size_t size) {
  return track(program, context, [&] {
    // Some drivers take LLVM bitcode here too. It is an input known by its content all the same.
    std::string bytes(static_cast<const char*>(il), size);
    const ImageFormat format = is_spirv(bytes) ? ImageFormat::Spirv : ImageFormat::Native;
    return Image::owning(format, std::move(bytes));
  });
}

void intercept_lifetime(Dispatch& table) {
  table.clCreateProgramWithSource = create_with_source;
  table.clCreateProgramWithIL = [](cl_context context, const void* il, size_t size, cl_int* error) {
    return create_with_il(next.clCreateProgramWithIL, context, il, size, error);
  };
  table.clCreateProgramWithBinary = create_with_binary;
  table.clSetProgramReleaseCallback = set_release_callback;
  table.clRetainProgram = HandleRegistry::retain;
  table.clReleaseProgram = HandleRegistry::release;
}

} // namespace syclcache::opencl::layer
