#include "cache/cache.hpp"
#include "hook/opencl/layer.hpp"

// Workers that build ahead hold some of a GPU's memory on certain drivers. The cache hears of each
// buffer first, so that they have left before the program can need that memory.

namespace syclcache::opencl::layer {

void intercept_allocations(Dispatch& table) {
  table.clCreateBuffer = [](cl_context context, cl_mem_flags flags, size_t size, void* host,
                            cl_int* error) {
    process_cache().note_allocation(size);
    return next.clCreateBuffer(context, flags, size, host, error);
  };
  if (next.clCreateBufferWithProperties != nullptr) {
    table.clCreateBufferWithProperties = [](cl_context context, const cl_mem_properties* properties,
                                            cl_mem_flags flags, size_t size, void* host,
                                            cl_int* error) {
      process_cache().note_allocation(size);
      return next.clCreateBufferWithProperties(context, properties, flags, size, host, error);
    };
  }
  if (next.clSVMAlloc != nullptr) {
    table.clSVMAlloc = [](cl_context context, cl_svm_mem_flags flags, size_t size,
                          cl_uint alignment) {
      process_cache().note_allocation(size);
      return next.clSVMAlloc(context, flags, size, alignment);
    };
  }
}

} // namespace syclcache::opencl::layer
