#pragma once

#include "backend/opencl/build.hpp"
#include "backend/opencl/query.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

// What the layer remembers about the host's programs and kernels. layer.hpp gives an overview.

namespace syclcache::opencl::layer {

/// The mutex under which a program is built. In a forked child it is free if one of the parent's
/// threads had it, since that thread does not exist there.
class BuildLock {
public:
  void lock() {
    for (unsigned holder = holder_; true; holder = holder_) {
      if (holder == generation_) {
        holder_.wait(holder);
      } else if (holder_.compare_exchange_strong(holder, generation_)) {
        return;
      }
    }
  }

  void unlock() {
    holder_ = 0;
    holder_.notify_all();
  }

  /// Returns whether a thread of this process holds the lock.
  bool is_held() const { return holder_ == generation_; }

  /// Frees the locks of the parent's threads. Call it in the child of each fork.
  static void note_fork() { ++generation_; }

private:
  /// A number that is one greater in a forked child than in its parent.
  static constinit inline std::atomic<unsigned> generation_ = 1;
  /// The generation of the process that took the lock, or 0.
  std::atomic<unsigned> holder_ = 0;
};

/// Says how an object or a library was made, for the key of a link that takes it.
struct LinkInput {
  BuildRequest request;
  /// Whether the request says all that decided the result, so that it can go into a key.
  bool is_complete = true;
  /// ProgramState::constants_set at the time of the compile.
  unsigned constants_set = 0;
};

/// What one build, compile or link has left for the devices that it named.
struct CallResult {
  Devices devices;
  /// The driver's program that has the code or the failure: the stand-in, or the host's own.
  cl_program code = nullptr;
  Program stand_in;
  /// The answers that the layer gives in the driver's place. It is empty if the driver's own
  /// answers are right.
  std::vector<DeviceBuildInfo> infos;
  /// What the call has made, or CL_PROGRAM_BINARY_TYPE_NONE after a failure.
  cl_program_binary_type type = CL_PROGRAM_BINARY_TYPE_NONE;
  /// How the result was made, if it is an object or a library.
  std::optional<LinkInput> link_input;
  /// Whether it is a compile of SPIR-V that was a hit, and that the driver has not done yet.
  bool is_deferred = false;
  /// Whether the code lies in ProgramState::parted. The program then has no other result, and
  /// `code` is the host's own program, which is not built.
  bool is_in_parts = false;

  bool is_executable() const { return type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE; }
  const DeviceBuildInfo* info_for(cl_device_id device) const;
  /// Returns the recorded answers to queries: see backend/opencl/answers.hpp. Kernels are declared
  /// alike for all devices, so any device's answers will do.
  std::string_view answers() const;
};

/// The result of the latest call for each of a program's devices. A call never touches the code of
/// a device that it does not name, so that device's variables keep their values. The object does
/// not change, so a thread can use it while another builds.
class CallResults {
public:
  using Calls = std::vector<std::shared_ptr<const CallResult>>;

  /// Adds a call to the earlier results, which may be null.
  CallResults(const CallResults* earlier, CallResult latest, cl_context context);

  /// Returns the calls that still count for at least one device, the latest first.
  const Calls& calls() const { return calls_; }

  /// Returns the latest call for a device, or null if no call has named it.
  const CallResult* of(cl_device_id device) const;

  /// Returns a device's binary, which is empty if it has none. On PoCL this is costly for an
  /// executable. Throws DriverError.
  Buffer binary_for(cl_device_id device) const;

  /// Returns the call whose program answers queries that name no device. It made an executable if
  /// any of the calls did.
  const CallResult& main() const { return *main_; }

private:
  Calls calls_;
  const CallResult* main_;
};

using ResultsPointer = std::shared_ptr<const CallResults>;

class Siblings;

/// The part of a program's record that changes. It is small, so that it can be copied out.
struct ProgramState {
  /// The number of the host's references and of its kernels. The record lasts while there are any
  /// of either.
  unsigned references = 1;
  unsigned kernels = 0;
  /// How often the host has set a specialization constant.
  unsigned constants_set = 0;
  /// Whether a build is under way. In a forked child it stays set for a build that the parent had
  /// begun.
  bool building = false;
  /// Whether the host's own program has been given to the driver's compiler.
  bool was_compiled = false;
  /// Whether a compile has turned a foreign binary into an object. The driver then gets all calls.
  bool is_left_to_driver = false;
  /// Whether the driver has taken a callback for the release of the host's own program.
  bool has_release_callback = false;
  /// The results of builds and compiles, or null before the first.
  ResultsPointer results;
  /// The parts of the latest build that was deferred. They stay when the whole has been built,
  /// since kernels may have been made from them.
  std::shared_ptr<PartedProgram> parted;

  bool is_in_parts() const { return results && results->main().is_in_parts; }
  /// Returns the driver's programs of the parts.
  std::vector<cl_program> part_programs() const;
};

/// A program that the host made of source, of SPIR-V or of a foreign binary, or by a link.
class TrackedProgram {
public:
  TrackedProgram(cl_program host_handle, cl_context its_context, std::optional<Image> its_image)
      : handle(host_handle), context(its_context), image(std::move(its_image)) {}

  cl_program const handle;
  cl_context const context;
  const std::optional<Image> image;
  /// This is set, before the program is registered, if it is of a foreign binary: see binaries.hpp.
  std::optional<Recompilation> recompilation;

  /// This lock is held for a whole build, and while the constants are used.
  BuildLock build_lock;
  Constants constants;

  ProgramState state() const;
  void update(const std::function<void(ProgramState&)>& change);

  /// Makes this the result for its devices. The caller holds the build lock.
  void record(CallResult result);
  /// Makes a deferred build or link the program's only result.
  void record(const Devices& devices, std::shared_ptr<PartedProgram> parted);

private:
  friend class HandleRegistry;
  ProgramState state_;
};

using TrackedProgramPointer = std::shared_ptr<TrackedProgram>;

/// Finds the layer's records from the host's handles, and ends their lives. The driver is never
/// called under its lock, since drivers call the host back.
///
/// A driver keeps a program alive for its kernels, and the host may get it back from one of them.
/// Kernels of a stand-in would not do that for the host's program, so the host's last release of a
/// program is passed on only when its last kernel has gone too.
class HandleRegistry {
public:
  static void add(const TrackedProgramPointer& program);
  /// Returns a program's record, or null for a program that the layer leaves alone.
  static TrackedProgramPointer find(cl_program handle);

  static cl_int retain(cl_program handle);
  static cl_int release(cl_program handle);

  /// Starts the record of a kernel. `siblings` may be null.
  static void add(cl_kernel kernel, const TrackedProgramPointer& program,
                  std::shared_ptr<const Siblings> siblings);
  static TrackedProgramPointer program_of(cl_kernel kernel);
  /// Returns a kernel's siblings, or null. It takes no lock unless some kernel has had siblings.
  static std::shared_ptr<const Siblings> siblings_of(cl_kernel kernel);

  static cl_int retain(cl_kernel kernel);
  static cl_int release(cl_kernel kernel);

private:
  static cl_int release_for_good(const TrackedProgramPointer& program);
};

/// Starts the record of a program that the driver has just made of this intermediate language.
/// Returns the program.
cl_program track_il(cl_program program, cl_context context, const void* il, std::size_t size);

} // namespace syclcache::opencl::layer
