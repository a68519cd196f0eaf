#include "hook/opencl/lifetime.hpp"

#include "hook/opencl/layer.hpp"
#include "hook/opencl/registry.hpp"
#include "image/spirv.hpp"
#include "os/log.hpp"

namespace syclcache::opencl::layer {
namespace {

/// A program that cannot be tracked is left to the driver.
template <class MakeImage>
cl_program track(cl_program program, cl_context context, const MakeImage& make_image) {
  try {
    if (program != nullptr) {
      Registry::add(std::make_shared<TrackedProgram>(program, context, make_image()));
    }
  } catch (const std::bad_alloc&) {
    log::warning("no memory to keep track of a program");
  }
  return program;
}

cl_program create_with_source(cl_context context, cl_uint count, const char** strings,
                              const size_t* lengths, cl_int* error) {
  return track(
      next.clCreateProgramWithSource(context, count, strings, lengths, error), context, [&] {
        std::string source;
        for (cl_uint index = 0; index < count; ++index) {
          const bool terminated = lengths == nullptr || lengths[index] == 0;
          source.append(strings[index], terminated ? std::strlen(strings[index]) : lengths[index]);
        }
        return Image::owning(ImageFormat::Source, std::move(source));
      });
}

cl_program create_with_il(cl_context context, const void* il, size_t size, cl_int* error) {
  return track_il(next.clCreateProgramWithIL(context, il, size, error), context, il, size);
}

cl_int set_release_callback(cl_program handle, void(CL_CALLBACK* callback)(cl_program, void*),
                            void* user_data) {
  const cl_int error = next.clSetProgramReleaseCallback(handle, callback, user_data);
  if (const ProgramPointer program = error == CL_SUCCESS ? Registry::find(handle) : nullptr) {
    program->update([](ProgramState& state) { state.has_release_callback = true; });
  }
  return error;
}

} // namespace

cl_program track_il(cl_program program, cl_context context, const void* il, std::size_t size) {
  return track(program, context, [&] {
    // Some drivers take LLVM bitcode here too. It is an input known by its content all the same.
    std::string bytes(static_cast<const char*>(il), size);
    const ImageFormat format = is_spirv(bytes) ? ImageFormat::Spirv : ImageFormat::Native;
    return Image::owning(format, std::move(bytes));
  });
}

void intercept_lifetime(Dispatch& table) {
  table.clCreateProgramWithSource = create_with_source;
  table.clCreateProgramWithIL = create_with_il;
  table.clSetProgramReleaseCallback = set_release_callback;
  table.clRetainProgram = Registry::retain;
  table.clReleaseProgram = Registry::release;
}

} // namespace syclcache::opencl::layer
