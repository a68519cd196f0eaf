// late_setting FILE NAME VALUE [FIRST_FILE]: starts OpenCL and builds FIRST_FILE, then sets a
// variable, then builds FILE and prints what its kernel `compute` gives work-item 0.
#include "example/session.hpp"

#include <cstdio>
#include <cstdlib>
#include <exception>

int main(int argc, char** argv) {
  if (argc != 4 && argc != 5) {
    std::fputs("usage: late_setting FILE NAME VALUE [FIRST_FILE]\n", stderr);
    return 2;
  }
  try {
    const example::Session session;
    if (argc == 5) {
      session.build(session.load(argv[4]), "");
    }
    ::setenv(argv[2], argv[3], 1);
    const example::Program program = session.load(argv[1]);
    session.build(program, "");
    std::printf("result %u\n", session.run(example::create_kernel(program, "compute"), 1).front());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "late_setting: %s\n", error.what());
    return 1;
  }
}
