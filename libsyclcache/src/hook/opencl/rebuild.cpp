#include "hook/opencl/rebuild.hpp"

#include "hook/opencl/arguments.hpp"
#include "hook/opencl/layer.hpp"
#include "image/spirv.hpp"
#include "key/headers.hpp"
#include "os/log.hpp"

#include <algorithm>

namespace syclcache::opencl::layer {
namespace {

bool has_same_inputs(const TrackedProgram& program, const Recipe& recipe) {
  const BuildRequest& request = recipe.request;
  return recipe.is_trackable &&
         request.constants == canonical_constants(request.image->bytes(), program.constants) &&
         (request.image->format() != ImageFormat::Source || headers_are_unchanged(request));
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

Devices left_to_stand_in(const TrackedProgram& program, const Devices& devices) {
  const auto overlay = program.state().overlay;
  Devices others = overlay && overlay->stand_in ? overlay->devices() : Devices();
  std::erase_if(others, [&](cl_device_id device) {
    return contains(devices, device) || program.recipes.at(device)->was_run_in_place;
  });
  return others;
}

bool can_rebuild_for_others(const TrackedProgram& program, const Devices& devices) {
  return std::ranges::all_of(left_to_stand_in(program, devices), [&](cl_device_id device) {
    return has_same_inputs(program, *program.recipes.at(device));
  });
}

bool rebuild_for_others(TrackedProgram& program, const Devices& devices) {
  if (!can_rebuild_for_others(program, devices)) {
    log::warning("refusing to work on a program for one device, since its headers or constants "
                 "have changed after it was built for another. Use a program for each.");
    return false;
  }
  for (cl_device_id device : left_to_stand_in(program, devices)) {
    repeat(program, *program.recipes.at(device), device);
    program.note_real_build({});
  }
  return true;
}

} // namespace syclcache::opencl::layer
