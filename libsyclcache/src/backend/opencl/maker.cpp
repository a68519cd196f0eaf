#include "backend/opencl/maker.hpp"

#include "backend/failure.hpp"
#include "backend/opencl/job.hpp"
#include "cache/process_cache.hpp"
#include "cache/salt.hpp"
#include "key/headers.hpp"

#include <exception>

namespace syclcache::opencl {
namespace {

/// Carries an error out of run_job(), which takes a std::runtime_error for trouble with the cache
/// and would try again without it.
class Abandoned : public std::exception, public std::nested_exception {};

class Maker {
public:
  Maker(const Dispatch& cl, cl_context context, cl_device_id device,
        const std::string& why_uncacheable)
      : cl_(cl), context_(context), device_(device), why_uncacheable_(why_uncacheable) {}

  MadeProgram through_cache(const BuildRequest& request) {
    JobResult result = run(request);
    if (!result.denial.empty()) {
      throw error(errc::not_cached, result.denial);
    }
    outdated_ |= result.is_outdated;
    if (is_spirv_compile(request) && result.error == CL_SUCCESS && !result.program) {
      return compile_after_hit(request);
    }
    MadeProgram made = checked(request, {result.error, std::move(result.program)});
    if (!result.parts.empty()) {
      made.log = std::move(result.parts.front().log);
      made.is_from_binary = true;
    }
    return made;
  }

private:
  JobResult run(const BuildRequest& request) {
    const auto real_thing = [&](std::string_view salt) {
      try {
        return request.operation == Operation::Link ? link(request) : translate(request, salt);
      } catch (const error&) {
        throw Abandoned();
      }
    };
    const auto why_not_stored = [&] { return outdated_ ? "an input changed during the link" : ""; };
    try {
      return run_job(cl_, process_cache(),
                     {.context = context_,
                      .devices = {device_},
                      .request = request,
                      .why_uncacheable = why_uncacheable_,
                      .run = real_thing,
                      .why_not_stored = why_not_stored});
    } catch (const Abandoned& abandoned) {
      abandoned.rethrow_nested();
    }
  }

  MadeProgram checked(const BuildRequest& request, Attempt attempt) const {
    std::string log = attempt.program ? read_build_log(cl_, attempt.program.get(), device_) : "";
    if (attempt.error != CL_SUCCESS) {
      // A driver that refuses an option may leave no log.
      const bool blames_options = attempt.error == CL_INVALID_BUILD_OPTIONS ||
                                  attempt.error == CL_INVALID_COMPILER_OPTIONS ||
                                  attempt.error == CL_INVALID_LINKER_OPTIONS;
      const std::string options = blames_options
                                      ? concat(", whose options '", printable(request.options),
                                               "' the driver does not take,")
                                      : "";
      throw failure(errc::build_failed, concat("the ", name_of(request.operation), options),
                    attempt.error, std::move(log));
    }
    return {std::move(attempt.program), std::move(log)};
  }

  Program create(const BuildRequest& request) const {
    if (request.image->format() == ImageFormat::Native) {
      throw native_link_input();
    }
    try {
      return create_program(cl_, context_, *request.image, request.constants);
    } catch (const DriverError& refusal) {
      throw failure(errc::build_failed, "giving the image and its constants to the driver",
                    refusal.code());
    }
  }

  /// A request that the layer has recorded may have headers that the host gave as programs.
  cl_int compile(cl_program program, const BuildRequest& request) const {
    const std::vector<Header> embedded = embedded_headers(request);
    std::vector<Program> owners;
    std::vector<cl_program> headers;
    std::vector<const char*> names;
    for (const Header& header : embedded) {
      headers.push_back(owners.emplace_back(create({.image = header.text})).get());
      names.push_back(header.name.c_str());
    }
    return cl_.clCompileProgram(program, 1, &device_, request.options.c_str(),
                                static_cast<cl_uint>(headers.size()),
                                headers.empty() ? nullptr : headers.data(),
                                names.empty() ? nullptr : names.data(), nullptr, nullptr);
  }

  /// A real Build or Compile.
  Attempt translate(const BuildRequest& request, std::string_view salt) {
    Program program = create(request);
    const cl_int code =
        request.operation == Operation::Build
            ? cl_.clBuildProgram(program.get(), 1, &device_,
                                 with_salt(request.options, salt).c_str(), nullptr, nullptr)
            : compile(program.get(), request);
    return {code, std::move(program)};
  }

  /// A hit on a compile of SPIR-V gives no object, and the link that takes it has missed.
  MadeProgram compile_after_hit(const BuildRequest& request) {
    Attempt attempt;
    const std::string denial = process_cache().build_directly({}, [&] {
      attempt = translate(request, {});
      return true;
    });
    if (!denial.empty()) {
      throw error(errc::not_cached, denial);
    }
    return checked(request, std::move(attempt));
  }

  Attempt link(const BuildRequest& request) {
    std::vector<Program> objects;
    std::vector<cl_program> handles;
    handles.reserve(request.inputs.size());
    for (const BuildRequest& input : request.inputs) {
      handles.push_back(objects.emplace_back(through_cache(input).program).get());
    }
    Attempt attempt;
    attempt.program = {cl_, cl_.clLinkProgram(context_, 1, &device_, request.options.c_str(),
                                              static_cast<cl_uint>(handles.size()), handles.data(),
                                              nullptr, nullptr, &attempt.error)};
    return attempt;
  }

  const Dispatch& cl_;
  cl_context context_;
  cl_device_id device_;
  const std::string& why_uncacheable_;
  /// Once an input is outdated, so is the link that takes it.
  bool outdated_ = false;
};

} // namespace

error failure(errc otherwise, std::string_view what, cl_int code, std::string log) {
  const bool memory = code == CL_OUT_OF_HOST_MEMORY || code == CL_OUT_OF_RESOURCES ||
                      code == CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return failure_with_log(
      memory ? errc::out_of_memory : otherwise,
      concat(what, memory ? " ran out of memory," : " failed", " with OpenCL error ", code), code,
      std::move(log));
}

MadeProgram make_program(const Dispatch& cl, cl_context context, cl_device_id device,
                         const BuildRequest& request, const std::string& why_uncacheable) {
  if (result_type(request) == CL_PROGRAM_BINARY_TYPE_LIBRARY) {
    throw error(errc::invalid_argument,
                "a link must give an executable program. Leave out -create-library.");
  }
  return Maker(cl, context, device, why_uncacheable).through_cache(request);
}

} // namespace syclcache::opencl
