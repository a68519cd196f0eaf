// An OpenCL layer that adds up the time spent below it in making programs and kernels, and prints
// the milliseconds at exit. If STOPWATCH_READS lists files, one on each line, the layer above also
// times a plain read of the next of them whenever a program is made of SPIR-V.
#include "programs/test_layer.hpp"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

Milliseconds in_calls{};
Milliseconds in_reads{};

class AddsTo {
public:
  explicit AddsTo(Milliseconds& total) : total_(total) {}
  AddsTo(const AddsTo&) = delete;
  AddsTo& operator=(const AddsTo&) = delete;
  ~AddsTo() { total_ += Clock::now() - start_; }

private:
  Milliseconds& total_;
  Clock::time_point start_ = Clock::now();
};

std::vector<std::string> files_to_read() {
  const char* list = std::getenv("STOPWATCH_READS");
  std::istringstream lines(list != nullptr && PLACE == std::string("above") ? list : "");
  std::vector<std::string> paths;
  for (std::string path; std::getline(lines, path);) {
    paths.push_back(path);
  }
  return paths;
}

void read_next_file() {
  static const std::vector<std::string> paths = files_to_read();
  static std::size_t count = 0;
  if (paths.empty()) {
    return;
  }
  const AddsTo timer(in_reads);
  const int file = ::open(paths[count++ % paths.size()].c_str(), O_RDONLY);
  struct stat status{};
  if (::fstat(file, &status) != 0 ||
      ::read(file, std::make_unique_for_overwrite<char[]>(status.st_size).get(), status.st_size) !=
          status.st_size) {
    std::abort();
  }
  ::close(file);
}

template <auto function>
void time_calls_of(cl_icd_dispatch& table) {
  table.*function = [](auto... arguments) {
    const AddsTo timer(in_calls);
    return (next.*function)(arguments...);
  };
}

[[gnu::destructor]] void print_totals() {
  std::printf("%s, calls: %.6f\n%s, reads: %.6f\n", PLACE, in_calls.count(), PLACE,
              in_reads.count());
}

} // namespace

void intercept(cl_icd_dispatch& table) {
  time_calls_of<&cl_icd_dispatch::clCreateProgramWithBinary>(table);
  time_calls_of<&cl_icd_dispatch::clBuildProgram>(table);
  time_calls_of<&cl_icd_dispatch::clCreateKernel>(table);
  table.clCreateProgramWithIL = [](auto... arguments) {
    read_next_file();
    const AddsTo timer(in_calls);
    return next.clCreateProgramWithIL(arguments...);
  };
}
