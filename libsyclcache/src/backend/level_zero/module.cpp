#include "backend/level_zero/module.hpp"

#include "backend/recompilation.hpp"
#include "os/log.hpp"
#include "os/text.hpp"

#include <cstring>

namespace syclcache::level_zero {
namespace {

bool loader_wraps_handles(const Site& site) {
  void* drivers_own = nullptr;
  return site.ze.translate_handle != nullptr &&
         site.ze.translate_handle(ZEL_HANDLE_DEVICE, site.device, &drivers_own) ==
             ZE_RESULT_SUCCESS &&
         drivers_own != site.device;
}

ze_result_t abandon_log(ze_module_build_log_handle_t /*log*/) {
  return ZE_RESULT_SUCCESS;
}

/// The driver reads some flags when it loads a module, such as those for profiling.
std::string load_flags(const BuildRequest& request) {
  std::string flags = concat(request.base_options, ' ', request.options);
  for (const BuildRequest& input : request.inputs) {
    flags += concat(' ', input.options);
  }
  return join(tokens_for_loading(flags), " ");
}

} // namespace

Attempt create_module(const Site& site, const ze_module_desc_t& descriptor) {
  ze_module_handle_t module = nullptr;
  ze_module_build_log_handle_t log = nullptr;
  const ze_result_t error =
      site.ze.create_module(site.context, site.device, &descriptor, &module, &log);
  if (error == ZE_RESULT_SUCCESS) {
    return {error, Module(module, site.ze.destroy_module), BuildLog(log, site.ze.destroy_log)};
  }
  // Old loaders forget to wrap the log of a failed build, and crash when they are given it back.
  return {.error = error,
          .log = BuildLog(log, loader_wraps_handles(site) ? abandon_log : site.ze.destroy_log)};
}

std::optional<Attempt> load_module(const Site& site, std::string_view binary,
                                   const BuildRequest& request, ze_result_t* code) {
  const std::string flags = load_flags(request);
  Attempt attempt =
      create_module(site, {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                           .format = ZE_MODULE_FORMAT_NATIVE,
                           .inputSize = binary.size(),
                           .pInputModule = reinterpret_cast<const std::uint8_t*>(binary.data()),
                           .pBuildFlags = flags.c_str()});
  if (attempt.error != ZE_RESULT_SUCCESS) {
    log::debug("loading a binary failed with Level Zero error ", std::uint32_t{attempt.error});
    if (code != nullptr) {
      *code = attempt.error;
    }
    return std::nullopt;
  }
  if (was_recompiled(read_log(site.ze, attempt.log))) {
    return std::nullopt;
  }
  return attempt;
}

Buffer read_binary(const Functions& ze, const Module& module) {
  std::size_t size = 0;
  check(ze.get_native_binary(module.get(), &size, nullptr), "reading the binary's size");
  Buffer binary(size);
  if (size != 0) {
    check(ze.get_native_binary(module.get(), &size, reinterpret_cast<std::uint8_t*>(binary.data())),
          "reading the binary");
  }
  return binary;
}

std::string read_log(const Functions& ze, const BuildLog& log) {
  std::size_t size = 0;
  if (!log || ze.get_log_string(log.get(), &size, nullptr) != ZE_RESULT_SUCCESS || size == 0) {
    return {};
  }
  std::string text(size, '\0');
  if (ze.get_log_string(log.get(), &size, text.data()) != ZE_RESULT_SUCCESS) {
    return {};
  }
  text.resize(std::strlen(text.c_str()));
  return text;
}

} // namespace syclcache::level_zero
