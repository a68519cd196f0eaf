#pragma once

#include "hook/opencl/build_lock.hpp"
#include "hook/opencl/results.hpp"

#include <memory>
#include <mutex>
#include <optional>

namespace syclcache::opencl::layer {

class Siblings;

/// The part of a program's record that changes. It is small, so that it can be copied out.
struct ProgramState {
  /// The host's references and kernels. The record lasts while there are any of either.
  unsigned references = 1;
  unsigned kernels = 0;
  /// How often the host has set a specialization constant.
  unsigned constants_set = 0;
  /// In a forked child it stays set for a build that was under way in the parent.
  bool building = false;
  /// Whether the host's own program has been given to the driver's compiler.
  bool was_compiled = false;
  /// Whether the driver has taken a callback for the release of the host's own program.
  bool has_release_callback = false;
  /// Null before the first build or compile.
  ResultsPointer results;
};

/// A program that the host made of source or SPIR-V, or by a link.
class TrackedProgram {
public:
  TrackedProgram(cl_program host_handle, cl_context its_context, std::optional<Image> its_image)
      : handle(host_handle), context(its_context), image(std::move(its_image)) {}

  cl_program const handle;
  cl_context const context;
  const std::optional<Image> image;

  /// Held for a whole build, and while the constants are used.
  BuildLock build_lock;
  Constants constants;

  ProgramState state() const;
  void update(const std::function<void(ProgramState&)>& change);

  /// Makes this the result for its devices. The caller holds the build lock.
  void record(CallResult result);

private:
  friend class Registry;
  ProgramState state_;
};

using ProgramPointer = std::shared_ptr<TrackedProgram>;

/// Finds the layer's records from the host's handles, and ends their lives. The driver is never
/// called under its lock, since drivers call the host back.
class Registry {
public:
  static void add(const ProgramPointer& program);
  /// Null for a program that the layer leaves alone.
  static ProgramPointer find(cl_program handle);

  static cl_int retain(cl_program handle);
  static cl_int release(cl_program handle);

  /// `siblings` may be null.
  static void add(cl_kernel kernel, const ProgramPointer& program,
                  std::shared_ptr<const Siblings> siblings);
  static ProgramPointer program_of(cl_kernel kernel);
  /// Null for a kernel that has none. It takes no lock unless some kernel has had any.
  static std::shared_ptr<const Siblings> siblings_of(cl_kernel kernel);

  static cl_int retain(cl_kernel kernel);
  static cl_int release(cl_kernel kernel);

private:
  static cl_int release_for_good(const ProgramPointer& program);
};

} // namespace syclcache::opencl::layer
