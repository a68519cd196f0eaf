#include "hook/opencl/rebuild.hpp"

#include "hook/opencl/arguments.hpp"
#include "hook/opencl/layer.hpp"
#include "image/spirv.hpp"
#include "key/headers.hpp"
#include "os/log.hpp"

namespace syclcache::opencl::layer {
namespace {

bool has_same_inputs(const TrackedProgram& program, const Recipe& recipe) {
  const BuildRequest& request = recipe.request;
  return request.constants == canonical_constants(request.image->bytes(), program.constants) &&
         (request.headers.empty() || headers_are_unchanged(request, recipe.embedded));
}

void repeat(const TrackedProgram& program, const Recipe& recipe, cl_device_id device) {
  // The host may have released its header programs.
  std::vector<Program> owners;
  std::vector<cl_program> headers;
  std::vector<const char*> names;
  for (const Header& header : recipe.embedded) {
    owners.push_back(create_program(next, program.context, header.text, {}));
    headers.push_back(owners.back().get());
    names.push_back(header.name.c_str());
  }
  Call call{recipe.request.operation, recipe.request.options.c_str()};
  if (!headers.empty()) {
    call.header_count = static_cast<cl_uint>(headers.size());
    call.headers = headers.data();
    call.header_names = names.data();
  }
  call.pass_on(program.handle, {device});
}

} // namespace

void rebuild_for_others(TrackedProgram& program, const Devices& devices) {
  const auto overlay = program.state().overlay;
  if (!overlay || !overlay->stand_in) {
    return;
  }
  for (const DevicePart& part : overlay->parts) {
    if (contains(devices, part.device)) {
      continue;
    }
    if (const Recipe& recipe = *program.recipes.at(part.device); has_same_inputs(program, recipe)) {
      repeat(program, recipe, part.device);
    } else {
      // A device without code gives the host an error. One with other code would give none.
      log::warning("a device has lost its code: the program's headers or constants changed before "
                   "it was compiled, or failed to build, for another. Use a program for each.");
    }
    program.note_real_build({});
  }
}

} // namespace syclcache::opencl::layer
