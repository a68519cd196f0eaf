#include "hook/opencl/binaries.hpp"

#include "backend/opencl/device.hpp"
#include "cache/reporting.hpp"
#include "cache/salt.hpp"
#include "hook/opencl/layer.hpp"
#include "intel/quirks.hpp"
#include "os/log.hpp"
#include "os/signals.hpp"
#include "os/system_calls.hpp"

#include <algorithm>

namespace syclcache::opencl::layer {
namespace {

using Recompilations = std::vector<std::optional<Recompilation>>;

/// Returns what the driver would compile for each device. The list is empty if that is nothing at
/// all, and if the arguments are wrong, in which case the driver should be the one to say so.
Recompilations find_recompilations(cl_context context, std::span<const cl_device_id> devices,
                                   const size_t* sizes, const unsigned char** binaries) {
  Recompilations compiles;
  for (std::size_t index = 0; index < devices.size(); ++index) {
    const std::string_view binary(reinterpret_cast<const char*>(binaries[index]),
                                  binaries[index] != nullptr ? sizes[index] : 0);
    if (!may_be_foreign(binary) || !contains(devices_of_context(next, context), devices[index])) {
      return {};
    }
    compiles.push_back(find_recompilation(next, context, devices[index], binary));
  }
  return std::ranges::any_of(compiles, &std::optional<Recompilation>::has_value) ? compiles
                                                                                 : Recompilations();
}

/// The driver keeps the SPIR-V and the options of one binary only, and compiles for all devices if
/// it has to for any.
Recompilation for_all_devices(const Recompilations& compiles) {
  Recompilation common = **std::ranges::find_if(compiles, &std::optional<Recompilation>::has_value);
  const Digest digest = request_digest(common.request);
  if (!std::ranges::all_of(compiles, [&](const std::optional<Recompilation>& compile) {
        return compile && request_digest(compile->request) == digest;
      })) {
    common.why_unknown = "the driver compiles the SPIR-V inside one of several unlike binaries";
  }
  common.request.image = common.request.image->owned();
  return common;
}

void track_foreign(cl_program handle, cl_context context, const Recompilations& compiles) {
  Recompilation compile = for_all_devices(compiles);
  const auto program = std::make_shared<TrackedProgram>(handle, context, compile.request.image);
  program->constants = compile.request.constants;
  program->recompilation = std::move(compile);
  HandleRegistry::add(program);
}

bool compiles_at_creation(cl_device_id device) {
  const DeviceProfile* profile = find_profile(next, device);
  return profile != nullptr && profile->driver &&
         compiles_binary_at_creation(profile->driver->library());
}

/// Takes a compile through the cache, and reads its binary. That is empty unless it succeeds.
std::pair<Buffer, BuildResult> binary_of(cl_context context, cl_device_id device,
                                         const BuildRequest& request) {
  const auto run = [&](std::string_view salt) {
    Program program = create_program(next, context, *request.image, request.constants);
    const cl_int error = next.clBuildProgram(
        program.get(), 1, &device, with_salt(request.options, salt).c_str(), nullptr, nullptr);
    return ProgramResult{error, std::move(program)};
  };
  const ProgramResult result = get_or_build_program(
      next, process_cache(),
      {.context = context, .devices = {device}, .request = request, .run = run});
  return {result.report.succeeded() ? read_binary(next, result.program.get(), device, {device})
                                    : Buffer(),
          result.report};
}

/// The host's binaries, with the device's own code in place of each foreign one.
struct Replacements {
  std::vector<Buffer> owned;
  std::vector<size_t> sizes;
  std::vector<const unsigned char*> binaries;
  bool is_denied = false;
};

Replacements replace_foreign(cl_context context, std::span<const cl_device_id> devices,
                             const size_t* sizes, const unsigned char** binaries,
                             const Recompilations& compiles) {
  Replacements all{.sizes = {sizes, sizes + devices.size()},
                   .binaries = {binaries, binaries + devices.size()}};
  for (std::size_t index = 0; index < devices.size(); ++index) {
    if (!compiles[index] || !compiles[index]->why_unknown.empty()) {
      continue;
    }
    auto [binary, report] = binary_of(context, devices[index], compiles[index]->request);
    all.is_denied |= report.outcome == Outcome::Denied;
    if (!binary.empty()) {
      all.sizes[index] = binary.size();
      all.binaries[index] = reinterpret_cast<const unsigned char*>(binary.data());
      all.owned.push_back(std::move(binary));
    }
  }
  return all;
}

/// Has `create` make the host's program, given the sizes and the addresses of the binaries.
template <class Create>
cl_program create_of_binaries(cl_context context, std::span<const cl_device_id> devices,
                              const size_t* sizes, const unsigned char** binaries, cl_int* statuses,
                              cl_int* error, const Create& create) {
  Recompilations compiles;
  std::optional<Replacements> replaced;
  try {
    const os::PreservedErrno preserved;
    const os::DeferredCancellation deferred;
    compiles = find_recompilations(context, devices, sizes, binaries);
    if (!compiles.empty() && compiles_at_creation(devices[0])) {
      replaced = replace_foreign(context, devices, sizes, binaries, compiles);
    }
  } catch (const std::exception& failure) {
    log::warning("a binary goes past the cache: ", failure.what());
    compiles.clear();
  }
  if (replaced && replaced->is_denied) {
    std::fill_n(statuses, statuses != nullptr ? devices.size() : 0, CL_INVALID_BINARY);
    std::fill_n(error, error != nullptr ? 1 : 0, CL_INVALID_BINARY);
    return nullptr;
  }
  cl_program program = replaced ? create(replaced->sizes.data(), replaced->binaries.data())
                                : create(sizes, binaries);
  try {
    if (program != nullptr && compiles.empty()) {
      report_event(EventKind::Binary, Api::OpenCl);
    } else if (program != nullptr && !replaced) {
      track_foreign(program, context, compiles);
    }
  } catch (const std::bad_alloc&) {
    log::warning("no memory to keep track of a program");
  }
  return program;
}

} // namespace

cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id* devices,
                              const size_t* sizes, const unsigned char** binaries, cl_int* statuses,
                              cl_int* error) {
  const auto create = [&](const size_t* its_sizes, const unsigned char** its_binaries) {
    return next.clCreateProgramWithBinary(context, count, devices, its_sizes, its_binaries,
                                          statuses, error);
  };
  return devices != nullptr && sizes != nullptr && binaries != nullptr
             ? create_of_binaries(context, {devices, count}, sizes, binaries, statuses, error,
                                  create)
             : create(sizes, binaries);
}

cl_program create_with_il(CreateFromIl* real, cl_context context, const void* il, size_t size,
                          cl_int* error) {
  Devices devices;
  std::vector<size_t> sizes;
  std::vector<const unsigned char*> binaries;
  try {
    if (il != nullptr && may_be_foreign({static_cast<const char*>(il), size})) {
      devices = devices_of_context(next, context);
      sizes.assign(devices.size(), size);
      binaries.assign(devices.size(), static_cast<const unsigned char*>(il));
    }
  } catch (const std::bad_alloc&) {
    binaries.clear();
  }
  if (binaries.empty()) {
    return track_il(real(context, il, size, error), context, il, size);
  }
  // LEO, for which alone a binary is replaced, loads it on the first device only.
  return create_of_binaries(context, devices, sizes.data(), binaries.data(), nullptr, error,
                            [&](const size_t* its_sizes, const unsigned char** its_binaries) {
                              return real(context, its_binaries[0], its_sizes[0], error);
                            });
}

Devices devices_of_binary(const TrackedProgram& program) {
  const auto own =
      query_list<cl_device_id>(next.clGetProgramInfo, program.handle, CL_PROGRAM_DEVICES);
  Devices devices = devices_of_context(next, program.context);
  std::erase_if(devices, [&](cl_device_id device) { return !contains(own, device); });
  return devices;
}

void narrow_to_devices(const TrackedProgram& program, const BuildRequest& request,
                       CallResult& result) try {
  if (!program.recompilation || !result.stand_in || !result.is_executable() ||
      !result.infos.empty() ||
      devices_of_binary(program) == devices_of_context(next, program.context)) {
    return;
  }
  std::vector<Buffer> binaries;
  std::vector<std::string_view> views;
  std::vector<DeviceBuildInfo> infos;
  for (cl_device_id device : result.devices) {
    views.push_back(
        binaries.emplace_back(read_binary(next, result.code, device, result.devices)).view());
    infos.push_back({device, request.options, read_build_log(next, result.code, device)});
  }
  if (Program loaded = load_program(next, program.context, result.devices, views, request)) {
    result.code = loaded.get();
    result.stand_in = std::move(loaded);
    result.infos = std::move(infos);
  }
} catch (const DriverError& refusal) {
  log::debug("a stand-in keeps all devices: ", refusal.what());
}

} // namespace syclcache::opencl::layer
