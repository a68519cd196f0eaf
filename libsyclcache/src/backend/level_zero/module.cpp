#include "backend/level_zero/module.hpp"

#include "backend/driver_profile.hpp"
#include "backend/level_zero/descriptor.hpp"
#include "backend/level_zero/device.hpp"
#include "cache/salt.hpp"
#include "intel/quirks.hpp"
#include "intel/zebin.hpp"
#include "os/log.hpp"
#include "os/text.hpp"

#include <cstring>
#include <stdexcept>

namespace syclcache::level_zero {
namespace {

bool loader_wraps_handles(const ModuleOwner& owner) {
  void* drivers_own = nullptr;
  return owner.ze.translate_handle != nullptr &&
         owner.ze.translate_handle(ZEL_HANDLE_DEVICE, owner.device, &drivers_own) ==
             ZE_RESULT_SUCCESS &&
         drivers_own != owner.device;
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

ze_module_desc_t native_descriptor(std::string_view binary, const char* flags) {
  return {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
          .format = ZE_MODULE_FORMAT_NATIVE,
          .inputSize = binary.size(),
          .pInputModule = reinterpret_cast<const std::uint8_t*>(binary.data()),
          .pBuildFlags = flags};
}

class ModuleBuilder final : public Builder {
public:
  /// Without a descriptor, one is made from the request if it has to be built.
  ModuleBuilder(const ModuleOwner& owner, const ze_module_desc_t* descriptor,
                const BuildRequest& request)
      : owner_(owner), descriptor_(descriptor), request_(request) {}

  bool load(Entry entry) override {
    std::optional<ModuleResult> loaded = load_module(owner_, entry.binary, request_);
    if (!loaded) {
      return false;
    }
    result_ = std::move(*loaded);
    if (read_log(owner_.ze, result_.log) != entry.details.log) {
      result_.replacement_log = std::move(entry.details.log);
    }
    return true;
  }

  bool build(std::string_view salt) override {
    std::optional<ModuleDescription> made;
    ze_module_desc_t salted = descriptor_ != nullptr ? *descriptor_ : made.emplace(request_).get();
    ze_module_program_exp_desc_t program{};
    std::string flags;
    const char* flags_text = nullptr;
    // The driver does not keep the result of linking several modules.
    if (!salt.empty() && request_.inputs.empty()) {
      flags = with_salt(salted.pBuildFlags != nullptr ? salted.pBuildFlags : "", salt);
      salted.pBuildFlags = flags.c_str();
    } else if (!salt.empty() && request_.inputs.size() == 1) {
      // Old drivers ignore the base flags of a program, and new ones join them to the module's own.
      const std::string& own = request_.inputs.front().options;
      flags = request_.base_options.empty() ? with_salt(own, salt) : concat(own, ' ', salt);
      flags_text = flags.c_str();
      program = *static_cast<const ze_module_program_exp_desc_t*>(salted.pNext);
      program.pBuildFlags = &flags_text;
      salted.pNext = &program;
    }
    result_ = create_module(owner_, salted);
    return result_.error == ZE_RESULT_SUCCESS;
  }

  BuildProduct read_back() override {
    BuildProduct product{.binary = read_binary(owner_.ze, result_.module),
                         .log = read_log(owner_.ze, result_.log)};
    product.kernels = native_kernel_names(product.binary.view());
    if (has_constants(request_)) {
      drop_embedded_ir(product.binary.span());
    }
    return product;
  }

  DeviceCapabilities capabilities() const override try {
    return capabilities_of(owner_.ze, owner_.device);
  } catch (const std::runtime_error&) {
    return {};
  }

  ModuleResult finish(BuildResult report) {
    if (report.outcome == Outcome::Denied) {
      result_.replacement_log = report.reason;
    }
    result_.report = std::move(report);
    return std::move(result_);
  }

private:
  const ModuleOwner& owner_;
  const ze_module_desc_t* descriptor_;
  const BuildRequest& request_;
  ModuleResult result_;
};

class LevelZeroParts final : public PartedProgram {
public:
  LevelZeroParts(const ModuleOwner& owner, Cache& cache, const DeviceProfile& profile,
                 std::shared_ptr<const CuttableRequest> request)
      : PartedProgram(std::move(request), cache, profile), owner_(owner) {}

private:
  Code fetch(const BuildRequest& request, const OnMiss& on_miss) override {
    notice_changed_settings();
    ModuleBuilder builder(owner_, nullptr, request);
    const auto result = std::make_shared<const ModuleResult>(
        builder.finish(cache().get_or_build(request, device(), builder, {}, on_miss)));
    return {result->report, result,
            result->error == ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY ||
                result->error == ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY ||
                result->error == ZE_RESULT_ERROR_DEVICE_LOST};
  }

  ModuleOwner owner_;
};

} // namespace

ModuleResult create_module(const ModuleOwner& owner, const ze_module_desc_t& descriptor) {
  ze_module_handle_t module = nullptr;
  ze_module_build_log_handle_t log = nullptr;
  const ze_result_t error =
      owner.ze.create_module(owner.context, owner.device, &descriptor, &module, &log);
  if (error == ZE_RESULT_SUCCESS) {
    return {error, Module(module, owner.ze.destroy_module), BuildLog(log, owner.ze.destroy_log)};
  }
  // Old loaders forget to wrap the log of a failed build, and crash when they are given it back.
  return {.error = error,
          .log = BuildLog(log, loader_wraps_handles(owner) ? abandon_log : owner.ze.destroy_log)};
}

std::optional<ModuleResult> load_module(const ModuleOwner& owner, std::string_view binary,
                                        const BuildRequest& request, ze_result_t* code) {
  const std::string flags = load_flags(request);
  ModuleResult attempt = create_module(owner, native_descriptor(binary, flags.c_str()));
  if (attempt.error != ZE_RESULT_SUCCESS) {
    log::debug("loading a binary failed with Level Zero error ", std::uint32_t{attempt.error});
    if (code != nullptr) {
      *code = attempt.error;
    }
    return std::nullopt;
  }
  if (was_recompiled(read_log(owner.ze, attempt.log))) {
    return std::nullopt;
  }
  return attempt;
}

std::optional<Recompilation> find_recompilation(const ModuleOwner& owner, std::string_view binary,
                                                const char* flags) try {
  auto compile = may_be_foreign(binary)
                     ? recompilation_of(binary, gpu_driver_of(owner.ze, owner.device),
                                        flags != nullptr ? flags : "")
                     : std::nullopt;
  if (!compile) {
    return std::nullopt;
  }
  const Buffer bare = without_embedded_ir(binary);
  const ze_module_desc_t descriptor = native_descriptor(bare.view(), flags);
  ze_module_handle_t module = nullptr;
  const ze_result_t error =
      owner.ze.create_module(owner.context, owner.device, &descriptor, &module, nullptr);
  if (error == ZE_RESULT_SUCCESS) {
    owner.ze.destroy_module(module);
  }
  const bool is_refused = error == ZE_RESULT_ERROR_MODULE_BUILD_FAILURE ||
                          error == ZE_RESULT_ERROR_INVALID_NATIVE_BINARY;
  return is_refused ? std::move(compile) : std::nullopt;
} catch (const std::runtime_error& error) {
  log::debug("a binary is left to the driver: ", error.what());
  return std::nullopt;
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

std::string log_of(const Functions& ze, const ModuleResult& result) {
  return result.replacement_log ? *result.replacement_log : read_log(ze, result.log);
}

ModuleResult get_or_build_module(const ModuleOwner& owner, Cache& cache,
                                 const ze_module_desc_t& descriptor, std::string why_uncacheable,
                                 OnMiss on_miss) {
  const auto note = [&why_uncacheable](std::string_view reason) {
    if (why_uncacheable.empty()) {
      why_uncacheable = reason;
    }
  };
  const auto [request, why_not_understood] = request_of(descriptor);
  note(why_not_understood);
  const DeviceProfile* profile = nullptr;
  notice_changed_settings();
  try {
    profile = &profile_of(owner.ze, owner.device);
  } catch (const std::runtime_error& error) {
    note(error.what());
  }
  ModuleBuilder builder(owner, &descriptor, request);
  if (profile == nullptr) {
    return builder.finish(cache.build_uncached(why_uncacheable, builder));
  }
  // A request cannot be turned back into the descriptor of a link of one module.
  if (link_is_a_build(Api::LevelZero, request.inputs.size())) {
    on_miss.why_whole = "it is a link of one module";
  }
  ModuleResult result =
      builder.finish(cache.get_or_build(request, *profile, builder, why_uncacheable, on_miss));
  if (result.report.deferred) {
    result.error = ZE_RESULT_SUCCESS;
    result.parted =
        std::make_shared<LevelZeroParts>(owner, cache, *profile, result.report.deferred);
  }
  return result;
}

} // namespace syclcache::level_zero
