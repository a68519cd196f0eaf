#include "backend/opencl/parts.hpp"

#include "backend/opencl/build.hpp"
#include "backend/opencl/device.hpp"
#include "cache/salt.hpp"

namespace syclcache::opencl {
namespace {

class OpenClParts final : public PartedProgram {
public:
  OpenClParts(const Dispatch& cl, Cache& cache, cl_context context, Devices devices,
              std::shared_ptr<const CuttableRequest> request)
      : PartedProgram(std::move(request), cache, profile_of(cl, devices.front())), cl_(cl),
        context_(context), devices_(std::move(devices)) {}

private:
  Code fetch(const BuildRequest& request, const OnMiss& on_miss) override {
    const auto result = std::make_shared<const ProgramResult>(get_or_build_program(
        cl_, cache(),
        {.context = context_,
         .devices = devices_,
         .request = request,
         .run = [&](std::string_view salt) { return call_driver(request, salt); },
         .on_miss = on_miss}));
    return {result->report, result,
            result->error == CL_OUT_OF_HOST_MEMORY || result->error == CL_OUT_OF_RESOURCES};
  }

  cl_uint device_count() const { return static_cast<cl_uint>(devices_.size()); }

  ProgramResult call_driver(const BuildRequest& request, std::string_view salt) const try {
    if (request.operation == Operation::Link) {
      return link(request);
    }
    Program program = create_program(cl_, context_, *request.image, request.constants);
    const cl_int error =
        cl_.clBuildProgram(program.get(), device_count(), devices_.data(),
                           with_salt(request.options, salt).c_str(), nullptr, nullptr);
    return {error, std::move(program)};
  } catch (const DriverError& refusal) {
    return {refusal.code()};
  }

  /// The compiles are steps of the link, and get no entries. Throws DriverError.
  ProgramResult link(const BuildRequest& request) const {
    std::vector<Program> objects;
    std::vector<cl_program> handles;
    for (const BuildRequest& input : request.inputs) {
      Program object = create_program(cl_, context_, *input.image, input.constants);
      if (const cl_int error =
              cl_.clCompileProgram(object.get(), device_count(), devices_.data(),
                                   input.options.c_str(), 0, nullptr, nullptr, nullptr, nullptr)) {
        return {error, std::move(object)};
      }
      handles.push_back(objects.emplace_back(std::move(object)).get());
    }
    ProgramResult linked;
    linked.program = {cl_, cl_.clLinkProgram(context_, device_count(), devices_.data(),
                                             request.options.c_str(),
                                             static_cast<cl_uint>(handles.size()), handles.data(),
                                             nullptr, nullptr, &linked.error)};
    return linked;
  }

  const Dispatch& cl_;
  cl_context context_;
  Devices devices_;
};

} // namespace

std::shared_ptr<PartedProgram> make_parted_program(const Dispatch& cl, Cache& cache,
                                                   cl_context context, Devices devices,
                                                   std::shared_ptr<const CuttableRequest> request) {
  return std::make_shared<OpenClParts>(cl, cache, context, std::move(devices), std::move(request));
}

} // namespace syclcache::opencl
