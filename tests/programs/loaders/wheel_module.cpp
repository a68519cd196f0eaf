// A library that needs the OpenCL loader. A host that opens it finds the loader's functions.
#include <CL/cl.h>

extern "C" [[gnu::visibility("default")]] cl_int count_platforms(cl_uint* count) {
  return clGetPlatformIDs(0, nullptr, count);
}
