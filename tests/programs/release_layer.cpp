// An OpenCL layer that adds release callbacks, which no tested driver has. It keeps a reference to
// each program that has any, and looks at each clFlush for those that nothing else holds.
#include "test_layer.hpp"

#include <vector>

namespace {

struct Watched {
  cl_program program;
  void(CL_CALLBACK* callback)(cl_program, void*);
  void* data;
};

std::vector<Watched> watched;

/// Returns whether a program has gone, which may have freed another.
bool release_one() {
  for (auto item = watched.begin(); item != watched.end(); ++item) {
    cl_uint references = 0;
    next.clGetProgramInfo(item->program, CL_PROGRAM_REFERENCE_COUNT, sizeof references, &references,
                          nullptr);
    if (references == 1) {
      const Watched gone = *item;
      watched.erase(item);
      gone.callback(gone.program, gone.data);
      next.clReleaseProgram(gone.program);
      return true;
    }
  }
  return false;
}

} // namespace

void intercept(cl_icd_dispatch& table) {
  table.clSetProgramReleaseCallback = [](cl_program program, auto callback, void* data) {
    watched.push_back({program, callback, data});
    return next.clRetainProgram(program);
  };
  table.clFlush = [](cl_command_queue queue) {
    while (release_one()) {
    }
    return next.clFlush(queue);
  };
}
