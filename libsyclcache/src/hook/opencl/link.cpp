#include "cache/cache.hpp"
#include "hook/opencl/build.hpp"
#include "hook/opencl/layer.hpp"
#include "hook/opencl/parts.hpp"
#include "os/log.hpp"
#include "os/signals.hpp"
#include "os/system_calls.hpp"

#include <algorithm>

// The layer's clLinkProgram.

namespace syclcache::opencl::layer {
namespace {

/// Returns the calls that have left an object or a library for any of the devices, or for any at
/// all if the list is empty.
std::vector<const CallResult*> objects_for(const CallResults& results, const Devices& devices) {
  std::vector<const CallResult*> objects;
  for (const auto& call : results.calls()) {
    const auto counts_for = [&](cl_device_id device) { return results.of(device) == call.get(); };
    if (call->link_input && (devices.empty() || std::ranges::any_of(devices, counts_for))) {
      objects.push_back(call.get());
    }
  }
  return objects;
}

/// Makes one program of the objects that several compiles have left in several programs. Unlike an
/// executable, an object has no variables that this could reset. Throws DriverError.
Program join_objects(const TrackedProgram& program, const CallResults& results) {
  Devices devices;
  std::vector<Buffer> binaries;
  for (cl_device_id device : devices_of_context(next, program.context)) {
    if (const CallResult* call = results.of(device); call != nullptr && call->link_input) {
      devices.push_back(device);
      binaries.push_back(results.binary_for(device));
    }
  }
  std::vector<std::string_view> views(binaries.size());
  std::ranges::transform(binaries, views.begin(),
                         [](const Buffer& binary) { return binary.view(); });
  cl_int error = CL_SUCCESS;
  Program joined = load_program(next, program.context, devices, views,
                                {.operation = Operation::Compile}, &error);
  if (!joined) {
    throw DriverError("joining the objects of several devices", error);
  }
  return joined;
}

/// The programs that have the code of a link's inputs.
class InputCode {
public:
  InputCode(std::span<const cl_program> inputs, const Devices& devices) {
    for (cl_program handle : inputs) {
      const TrackedProgramPointer input = HandleRegistry::find(handle);
      code_.push_back(input ? code_of(*input, devices) : handle);
    }
  }

  const cl_program* data() const { return code_.data(); }

private:
  cl_program code_of(TrackedProgram& input, const Devices& devices) {
    finish_deferred_compile(input);
    build_whole(input, "the program was given to a link");
    const ResultsPointer results = keep_alive_.emplace_back(input.state().results);
    if (!results) {
      return input.handle;
    }
    const auto objects = objects_for(*results, devices);
    cl_program code = objects.empty() ? results->main().code : objects.front()->code;
    const bool is_in_one =
        std::ranges::all_of(objects, [&](const CallResult* call) { return call->code == code; });
    return is_in_one ? code : joined_.emplace_back(join_objects(input, *results)).get();
  }

  std::vector<cl_program> code_;
  std::vector<ResultsPointer> keep_alive_;
  std::vector<Program> joined_;
};

/// The arguments of clLinkProgram, but for the devices and the callback.
struct LinkArguments {
  cl_context context;
  const char* options;
  std::span<const cl_program> inputs;

  ProgramResult pass_on(const InputCode& code, cl_uint count, const cl_device_id* devices,
                        Callback callback = nullptr, void* user_data = nullptr) const {
    ProgramResult attempt;
    attempt.program = {next, next.clLinkProgram(context, count, devices, options,
                                                static_cast<cl_uint>(inputs.size()), code.data(),
                                                callback, user_data, &attempt.error)};
    return attempt;
  }

  ProgramResult pass_on(const Devices& devices) const {
    return pass_on(InputCode(inputs, devices), static_cast<cl_uint>(devices.size()),
                   devices.data());
  }
};

/// An object or a library that the host made of a binary is known by that binary.
std::optional<BuildRequest> describe_binary(cl_program input, const Devices& devices) {
  std::optional<Image> image;
  for (cl_device_id device : devices) {
    const auto type = query<cl_program_binary_type>(next.clGetProgramBuildInfo, input, device,
                                                    CL_PROGRAM_BINARY_TYPE);
    if (type != CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT && type != CL_PROGRAM_BINARY_TYPE_LIBRARY) {
      return std::nullopt;
    }
    const Buffer binary = read_binary(next, input, device, {});
    if (binary.empty() || (image && image->bytes() != binary.view())) {
      return std::nullopt;
    }
    if (!image) {
      image = Image::owning(ImageFormat::Native, std::string(binary.view()));
    }
  }
  return BuildRequest{.operation = Operation::Compile,
                      .image = image,
                      .options = query_text(next.clGetProgramBuildInfo, input, devices.front(),
                                            CL_PROGRAM_BUILD_OPTIONS)};
}

/// Describes an input of a link. The description is complete only if it is known what the input
/// holds for each of the devices.
LinkInput describe_input(cl_program input, cl_context context, const Devices& devices) {
  LinkInput unknown{.request = {.operation = Operation::Compile,
                                .image = Image::borrowing(ImageFormat::Native, "")},
                    .is_complete = false};
  const TrackedProgramPointer program = HandleRegistry::find(input);
  if (!program || (program->recompilation && !program->state().results)) {
    const bool fits =
        query<cl_context>(next.clGetProgramInfo, input, CL_PROGRAM_CONTEXT) == context;
    auto request =
        fits && !has_untracked_constants() ? describe_binary(input, devices) : std::nullopt;
    return request ? LinkInput{std::move(*request)} : unknown;
  }
  const ProgramState state = program->state();
  const CallResult* call = state.results ? state.results->of(devices.front()) : nullptr;
  if (call == nullptr || !call->link_input || program->context != context) {
    return unknown;
  }
  LinkInput known = *call->link_input;
  // Drivers differ in whether a link sees a constant that was set after the compile.
  known.is_complete &=
      known.constants_set == state.constants_set &&
      std::ranges::all_of(devices, [&](auto device) { return state.results->of(device) == call; });
  return known;
}

/// Returns a handle for a link that has not been done. It is a program of one of the inputs, which
/// is never built. Throws DriverError.
Program track_deferred_link(cl_context context, const Devices& devices,
                            std::shared_ptr<PartedProgram> parted) {
  Program handle =
      create_program(next, context, *parted->request().whole().inputs.back().image, {});
  const auto program = std::make_shared<TrackedProgram>(handle.get(), context, std::nullopt);
  program->record(devices, std::move(parted));
  HandleRegistry::add(program);
  return handle;
}

/// Links through the cache. Returns nothing if a real link failed and the host waits for a
/// callback. Drivers differ in whether and with what they call back then, and in what they return,
/// so the host's own call must be made.
std::optional<ProgramResult> link_through_cache(const LinkArguments& link, const Devices& devices,
                                                bool has_callback) {
  BuildCall link_call{.context = link.context,
                      .devices = devices,
                      .request = {.operation = Operation::Link,
                                  .options = link.options != nullptr ? link.options : ""},
                      .run = [&](std::string_view /*salt*/) { return link.pass_on(devices); },
                      .on_miss = {OnMiss::BuildOrDefer}};
  for (cl_program input : link.inputs) {
    LinkInput described = describe_input(input, link.context, devices);
    link_call.request.inputs.push_back(std::move(described.request));
    if (!described.is_complete) {
      link_call.why_uncacheable = "an input of the link is not known in full for each device";
    }
  }

  ProgramResult result = get_or_build_program(next, process_cache(), link_call);
  if (result.is_denied()) {
    return ProgramResult{CL_LINK_PROGRAM_FAILURE};
  }
  if (result.parted) {
    return ProgramResult{.program =
                             track_deferred_link(link.context, devices, std::move(result.parted))};
  }
  if (result.error != CL_SUCCESS && has_callback) {
    return std::nullopt;
  }
  if (result.error == CL_SUCCESS && result.program) {
    // The host has no handle yet, so it simply gets the program that was made from binaries.
    const auto program =
        std::make_shared<TrackedProgram>(result.program.get(), link.context, std::nullopt);
    CallResult linked{
        .devices = devices, .code = program->handle, .type = result_type(link_call.request)};
    if (!linked.is_executable()) {
      linked.link_input = {link_call.request,
                           link_call.why_uncacheable.empty() && !result.report.is_outdated};
    }
    linked.infos = std::move(result.infos);
    program->record(std::move(linked));
    HandleRegistry::add(program);
  }
  return result;
}

cl_program link_program(cl_context context, cl_uint count, const cl_device_id* list,
                        const char* options, cl_uint input_count, const cl_program* inputs,
                        Callback callback, void* user_data, cl_int* error) {
  if (input_count == 0 || inputs == nullptr) {
    return next.clLinkProgram(context, count, list, options, input_count, inputs, callback,
                              user_data, error);
  }
  const LinkArguments link{context, options, {inputs, input_count}};
  ProgramResult attempt{CL_OUT_OF_HOST_MEMORY};
  std::optional<InputCode> for_hosts_call;
  bool is_valid = false;
  try {
    const os::PreservedErrno preserved;
    const os::DeferredCancellation deferred;
    const auto devices = devices_meant(context, count, list, callback, user_data);
    is_valid = devices.has_value();
    if (auto cached =
            devices ? link_through_cache(link, *devices, callback != nullptr) : std::nullopt) {
      attempt = std::move(*cached);
    } else {
      for_hosts_call.emplace(link.inputs, devices.value_or(Devices()));
    }
  } catch (const std::exception& failure) {
    log::warning("cannot link: ", failure.what());
  }
  const bool owes_callback = callback != nullptr && attempt.program;
  // Outside the handler, which must not take what the host's callback throws.
  if (for_hosts_call) {
    attempt.error = CL_LINK_PROGRAM_FAILURE;
    process_cache().build_directly(is_valid ? "" : invalid_call_reason, [&] {
      attempt = link.pass_on(*for_hosts_call, count, list, callback, user_data);
      return is_valid || attempt.error == CL_SUCCESS;
    });
  }
  if (error != nullptr) {
    *error = attempt.error;
  }
  cl_program program = attempt.program.detach();
  if (owes_callback) {
    callback(program, user_data);
  }
  return program;
}

} // namespace

void intercept_links(Dispatch& table) {
  table.clLinkProgram = link_program;
}

} // namespace syclcache::opencl::layer
