#pragma once

#include "backend/level_zero/functions.hpp"
#include "key/request.hpp"
#include "os/buffer.hpp"

#include <memory>
#include <optional>
#include <string>

namespace syclcache::level_zero {

using Module = std::unique_ptr<_ze_module_handle_t, decltype(&zeModuleDestroy)>;
using BuildLog = std::unique_ptr<_ze_module_build_log_handle_t, decltype(&zeModuleBuildLogDestroy)>;

/// Where a module is to live.
struct Site {
  const Functions& ze;
  ze_context_handle_t context;
  ze_device_handle_t device;
};

/// What one zeModuleCreate left. A failed one may leave a log.
struct Attempt {
  ze_result_t error = ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
  Module module{nullptr, nullptr};
  BuildLog log{nullptr, nullptr};
};

Attempt create_module(const Site& site, const ze_module_desc_t& descriptor);

/// The request's module, from its binary. Nothing if the driver refuses the binary, or accepts it
/// only by compiling the SPIR-V inside it. `code`, if given, takes the error of a failed call.
std::optional<Attempt> load_module(const Site& site, std::string_view binary,
                                   const BuildRequest& request, ze_result_t* code = nullptr);

/// Throws std::runtime_error.
Buffer read_binary(const Functions& ze, const Module& module);

/// Empty if there is no log, or the driver does not answer.
std::string read_log(const Functions& ze, const BuildLog& log);

} // namespace syclcache::level_zero
