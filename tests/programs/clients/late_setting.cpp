// late_setting STEP...: starts OpenCL, and then takes the steps in turn. NAME=VALUE sets a variable
// and NAME= unsets it. Any other is a file to build. At the end it prints what the last file's
// kernel `compute` gives work-item 0.
#include "example/session.hpp"

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <span>

int main(int argc, char** argv) try {
  const example::Session session;
  example::Program program(nullptr, clReleaseProgram);
  for (const std::string step : std::span(argv + 1, argv + argc)) {
    const std::size_t equals = step.find('=');
    if (equals == std::string::npos) {
      program = session.load(step);
      session.build(program, "");
    } else if (step.ends_with('=')) {
      ::unsetenv(step.substr(0, equals).c_str());
    } else {
      ::setenv(step.substr(0, equals).c_str(), step.substr(equals + 1).c_str(), 1);
    }
  }
  std::printf("result %u\n", session.run(example::create_kernel(program, "compute"), 1).front());
} catch (const std::exception& error) {
  std::fprintf(stderr, "late_setting: %s\n", error.what());
  return 1;
}
