#pragma once

#include "support/command.hpp"

namespace syclcache::benchmark {

struct TimedRun {
  double milliseconds = 0;
  os::ProcessResult result;
};

double in_milliseconds(os::Duration time);

/// From its start to its end. Throws unless the command succeeds.
TimedRun timed_run(const os::Command& command);

/// Starts so many copies at once, and returns the milliseconds until the last has ended.
double time_copies(const os::Command& command, int copies);

/// The sum of the numbers that follow `label` in the text. Throws if there is none.
double sum_after(std::string_view label, const std::string& text);

/// The milliseconds of timed_run().
double whole_process(const os::Command& command);

/// The milliseconds that a test program says it spent on building.
double build_phase(const os::Command& command);

} // namespace syclcache::benchmark
