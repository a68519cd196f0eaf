#pragma once

#include "backend/level_zero/device.hpp"
#include "cache/cache.hpp"
#include "cache/parts.hpp"
#include "key/request.hpp"
#include "os/bytes.hpp"

#include <memory>
#include <optional>
#include <string>

// Creates Level Zero modules, directly or through the cache.

namespace syclcache::level_zero {

using Module = std::unique_ptr<_ze_module_handle_t, decltype(&zeModuleDestroy)>;
using BuildLog = std::unique_ptr<_ze_module_build_log_handle_t, decltype(&zeModuleBuildLogDestroy)>;

/// The context and the device that a module is created for.
struct ModuleOwner {
  const Functions& ze;
  ze_context_handle_t context;
  ze_device_handle_t device;
};

/// The result of creating a module. A failure may leave a log too.
struct ModuleResult {
  ze_result_t error = ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
  Module module{nullptr, nullptr};
  BuildLog log{nullptr, nullptr};
  /// What the host must be told in place of `log`: the log of the real build after a hit, or the
  /// reason when the mode require-hit has denied the build.
  std::optional<std::string> replacement_log;
  BuildResult report;
  /// If the call was deferred, this takes the place of the module. The result in each of its Codes
  /// is a ModuleResult.
  std::shared_ptr<PartedProgram> parted;
};

/// Calls zeModuleCreate, without the cache.
ModuleResult create_module(const ModuleOwner& owner, const ze_module_desc_t& descriptor);

/// Creates the request's module from its binary. Returns nothing if the driver refuses the binary,
/// or accepts it only by compiling the SPIR-V inside it. `code`, if given, takes the error of a
/// failed call.
std::optional<ModuleResult> load_module(const ModuleOwner& owner, std::string_view binary,
                                        const BuildRequest& request, ze_result_t* code = nullptr);

/// Returns what the driver would compile if it were given the binary with these flags, or nothing
/// if it would load or refuse it.
std::optional<Recompilation> find_recompilation(const ModuleOwner& owner, std::string_view binary,
                                                const char* flags);

/// Returns a module's native binary. Throws std::runtime_error.
Buffer read_binary(const Functions& ze, const Module& module);

/// Returns the log's text, which is empty if there is no log or the driver does not answer.
std::string read_log(const Functions& ze, const BuildLog& log);

/// Returns the log that the host must get for the result.
std::string log_of(const Functions& ze, const ModuleResult& result);

/// Takes a zeModuleCreate that would compile through the cache. Whatever cannot be cached is built
/// by the driver as it stands, and counted. `why_uncacheable` is a reason that the caller already
/// has, if any.
ModuleResult get_or_build_module(const ModuleOwner& owner, Cache& cache,
                                 const ze_module_desc_t& descriptor, std::string why_uncacheable,
                                 OnMiss on_miss);

} // namespace syclcache::level_zero
