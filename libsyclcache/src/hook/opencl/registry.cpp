#include "hook/opencl/registry.hpp"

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
  std::shared_ptr<const Siblings> siblings;
  unsigned references = 1;
};

struct Tables {
  std::mutex mutex;
  std::unordered_map<cl_program, ProgramPointer> programs;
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
void hold_until_stand_ins_go(cl_program handle, const Results& results) {
  const auto release = [](cl_program /*stand_in*/, void* held) {
    next.clReleaseProgram(static_cast<cl_program>(held));
  };
  for (const auto& call : results.calls()) {
    if (call->stand_in &&
        next.clSetProgramReleaseCallback(call->code, release, handle) == CL_SUCCESS) {
      next.clRetainProgram(handle);
    }
  }
}

} // namespace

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
      std::make_shared<const Results>(state().results.get(), std::move(result), context);
  update([&](ProgramState& state) { state.results = results; });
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
  ResultsPointer results;
  {
    // The record goes first: once the driver has freed the address, another thread may get it.
    const std::lock_guard lock(tables().mutex);
    tables().programs.erase(program->handle);
    results.swap(program->state_.results);
  }
  if (results && program->state().has_release_callback) {
    hold_until_stand_ins_go(program->handle, *results);
  }
  results.reset();
  return next.clReleaseProgram(program->handle);
}

void Registry::add(cl_kernel kernel, const ProgramPointer& program,
                   std::shared_ptr<const Siblings> siblings) {
  if (siblings) {
    any_siblings = true;
  }
  TrackedKernel outdated{program, std::move(siblings)};
  const std::lock_guard lock(tables().mutex);
  std::swap(tables().kernels[kernel], outdated);
  ++program->state_.kernels;
}

ProgramPointer Registry::program_of(cl_kernel kernel) {
  const std::lock_guard lock(tables().mutex);
  const auto found = tables().kernels.find(kernel);
  return found != tables().kernels.end() ? found->second.program : nullptr;
}

std::shared_ptr<const Siblings> Registry::siblings_of(cl_kernel kernel) {
  if (!any_siblings) {
    return nullptr;
  }
  const std::lock_guard lock(tables().mutex);
  const auto found = tables().kernels.find(kernel);
  return found != tables().kernels.end() ? found->second.siblings : nullptr;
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

} // namespace syclcache::opencl::layer
