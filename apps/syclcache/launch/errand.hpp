#pragma once

#include "os/process.hpp"

namespace syclcache::cli {

struct ErrandResult {
  os::ProcessResult process;
  /// The signal that asked us to end meanwhile, or 0. It has been taken, and not acted on.
  int interruption = 0;
};

/// Runs a program of ours for at most `limit`, with no input and with its output captured. Shortly
/// before the time is up, or at a signal that asks us to end, it gets SIGTERM so that it can clean
/// up. Our signal mask and dispositions are afterwards as before, since a job will inherit them.
/// Throws std::system_error.
ErrandResult run_errand(std::vector<std::string> arguments, const os::Environment& environment,
                        os::Duration limit);

} // namespace syclcache::cli
