#include "cache/allocation_watch.hpp"
#include "cache/cache.hpp"
#include "hook/opencl/layer.hpp"

// Workers that build ahead hold some of a GPU's memory on certain drivers. The cache hears of each
// buffer and image first, so that they have left before the program can need that memory.

namespace syclcache::opencl::layer {
namespace {

/// Takes each pixel to be of the largest format, which has four channels of four bytes.
void note_image(std::uint64_t width, std::uint64_t height, std::uint64_t depth) {
  constexpr std::uint64_t largest_pixel = 16;
  process_cache().note_allocation(largest_pixel * width * height * depth);
}

/// The sizes that an image's type does not use may hold anything.
void note_image(const cl_image_desc* image) {
  if (image == nullptr || image->buffer != nullptr) {
    return;
  }
  const cl_mem_object_type type = image->image_type;
  const bool is_row = type == CL_MEM_OBJECT_IMAGE1D || type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
  const bool is_array = type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  const std::size_t depth = type == CL_MEM_OBJECT_IMAGE3D ? image->image_depth : 1;
  note_image(image->image_width, is_row ? 1 : image->image_height,
             is_array ? image->image_array_size : depth);
}

void intercept_images(Dispatch& table) {
  table.clCreateImage2D = [](cl_context context, cl_mem_flags flags, const cl_image_format* format,
                             size_t width, size_t height, size_t pitch, void* host, cl_int* error) {
    note_image(width, height, 1);
    return next.clCreateImage2D(context, flags, format, width, height, pitch, host, error);
  };
  table.clCreateImage3D = [](cl_context context, cl_mem_flags flags, const cl_image_format* format,
                             size_t width, size_t height, size_t depth, size_t row_pitch,
                             size_t slice_pitch, void* host, cl_int* error) {
    note_image(width, height, depth);
    return next.clCreateImage3D(context, flags, format, width, height, depth, row_pitch,
                                slice_pitch, host, error);
  };
  table.clCreateImage = [](cl_context context, cl_mem_flags flags, const cl_image_format* format,
                           const cl_image_desc* image, void* host, cl_int* error) {
    note_image(image);
    return next.clCreateImage(context, flags, format, image, host, error);
  };
  table.clCreateImageWithProperties = [](cl_context context, const cl_mem_properties* properties,
                                         cl_mem_flags flags, const cl_image_format* format,
                                         const cl_image_desc* image, void* host, cl_int* error) {
    note_image(image);
    return next.clCreateImageWithProperties(context, properties, flags, format, image, host, error);
  };
}

} // namespace

void intercept_allocations(Dispatch& table) {
  hears_of_allocations = true;
  intercept_images(table);
  table.clCreateBuffer = [](cl_context context, cl_mem_flags flags, size_t size, void* host,
                            cl_int* error) {
    process_cache().note_allocation(size);
    return next.clCreateBuffer(context, flags, size, host, error);
  };
  table.clCreateBufferWithProperties = [](cl_context context, const cl_mem_properties* properties,
                                          cl_mem_flags flags, size_t size, void* host,
                                          cl_int* error) {
    process_cache().note_allocation(size);
    return next.clCreateBufferWithProperties(context, properties, flags, size, host, error);
  };
  table.clSVMAlloc = [](cl_context context, cl_svm_mem_flags flags, size_t size,
                        cl_uint alignment) {
    process_cache().note_allocation(size);
    return next.clSVMAlloc(context, flags, size, alignment);
  };
}

} // namespace syclcache::opencl::layer
