#include "timing.hpp"

#include "os/text.hpp"

#include <list>
#include <stdexcept>

// Nothing here waits with a timeout, which would poll and so blur the time.
namespace syclcache::benchmark {

double in_milliseconds(os::Duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

TimedRun timed_run(const os::Command& command) {
  const os::Stopwatch watch;
  os::ProcessResult result = os::ChildProcess(command).wait();
  const os::Duration time = watch.elapsed();
  return {in_milliseconds(time), test::expect_success(std::move(result))};
}

double time_copies(const os::Command& command, int copies) {
  const os::Stopwatch watch;
  std::list<os::ChildProcess> children;
  for (int copy = 0; copy < copies; ++copy) {
    children.emplace_back(command);
  }
  for (os::ChildProcess& child : children) {
    test::expect_success(child.wait());
  }
  return in_milliseconds(watch.elapsed());
}

double sum_after(std::string_view label, const std::string& text) {
  std::size_t at = text.find(label);
  if (at == std::string::npos) {
    throw std::runtime_error(concat("a program did not print '", label, "', but:\n", text));
  }
  double sum = 0;
  for (; at != std::string::npos; at = text.find(label, at + 1)) {
    sum += std::stod(text.substr(at + label.size()));
  }
  return sum;
}

double whole_process(const os::Command& command) {
  return timed_run(command).milliseconds;
}

double build_phase(const os::Command& command) {
  return sum_after("built in ", timed_run(command).result.output);
}

} // namespace syclcache::benchmark
