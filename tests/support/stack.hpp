#pragma once

#include "support/command.hpp"

namespace syclcache::test {

/// A real driver, and what a command needs in order to see it and no other. Asking for one that
/// is not installed skips the test.
class Stack {
public:
  /// Builds OpenCL C and runs kernels.
  static Stack pocl();

  /// PoCL 7, which builds SPIR-V too.
  static Stack current_pocl();

  /// Intel's OpenCL CPU runtime and DPC++'s libraries. Builds SPIR-V too, and runs kernels.
  static Stack intel_cpu();

  /// Intel's GPU driver with no hardware under it: it builds programs and creates kernels, but
  /// waiting for a kernel hangs. Debian 12's knows pvc, dg2, dg1 and tgllp.
  static Stack debian12_gpu(const std::string& product);

  /// The same with the current driver, which knows pvc, dg2, mtl, bmg and lnl. Commands see sid's
  /// /usr and /etc, so they find its ocloc on PATH, and this machine's other folders.
  static Stack sid_gpu(const std::string& product);

  /// The same with further arguments for bubblewrap, which come after the stack's own.
  Stack with(const Arguments& mounts) const;

  /// Takes a clean_command(); variables that it has already are kept. The driver's own cache is
  /// off or, for PoCL, new at each call.
  os::Command wrap(os::Command command) const;

private:
  Stack() = default;

  os::Environment environment_;
  /// The variable that names the folder of a driver cache that cannot be turned off.
  std::string cache_variable_;
  Arguments mounts_;
};

/// A program named `ocloc`, alone in its folder, that runs sid's ocloc anywhere. Skips the test if
/// there is none.
std::string sid_ocloc();

} // namespace syclcache::test
