#include "backend/level_zero/job.hpp"

#include "backend/driver_profile.hpp"
#include "backend/level_zero/descriptor.hpp"
#include "backend/level_zero/device.hpp"
#include "cache/salt.hpp"
#include "intel/zebin.hpp"
#include "os/text.hpp"

#include <stdexcept>

namespace syclcache::level_zero {
namespace {

class ModuleBuilder final : public Builder {
public:
  ModuleBuilder(const Site& site, const ze_module_desc_t& descriptor, const BuildRequest& request)
      : site_(site), descriptor_(descriptor), request_(request) {}

  bool load(Entry entry) override {
    std::optional<Attempt> loaded = load_module(site_, entry.binary, request_);
    if (!loaded) {
      return false;
    }
    if (read_log(site_.ze, loaded->log) != entry.details.log) {
      result_.log = std::move(entry.details.log);
    }
    result_.attempt = std::move(*loaded);
    return true;
  }

  bool build(std::string_view salt) override {
    ze_module_desc_t salted = descriptor_;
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
      program = *static_cast<const ze_module_program_exp_desc_t*>(descriptor_.pNext);
      program.pBuildFlags = &flags_text;
      salted.pNext = &program;
    }
    result_.attempt = create_module(site_, salted);
    return result_.attempt.error == ZE_RESULT_SUCCESS;
  }

  BuildProduct read_back() override {
    BuildProduct product{.binary = read_binary(site_.ze, result_.attempt.module),
                         .log = read_log(site_.ze, result_.attempt.log)};
    product.kernels = native_kernel_names(product.binary.view());
    if (has_constants(request_)) {
      drop_embedded_ir(product.binary.span());
    }
    return product;
  }

  JobResult finish(BuildResult outcome) {
    if (outcome.outcome == Outcome::Denied) {
      result_.log = std::move(outcome.reason);
    }
    return std::move(result_);
  }

private:
  const Site& site_;
  const ze_module_desc_t& descriptor_;
  const BuildRequest& request_;
  JobResult result_;
};

} // namespace

JobResult run_job(const Site& site, Cache& cache, const ze_module_desc_t& descriptor,
                  std::string why_uncacheable) {
  const auto note = [&why_uncacheable](const std::runtime_error& error) {
    if (why_uncacheable.empty()) {
      why_uncacheable = error.what();
    }
  };
  BuildRequest request;
  try {
    request = request_of(descriptor);
  } catch (const std::runtime_error& error) {
    note(error);
    request = outline_of(descriptor);
  }
  const DeviceProfile* profile = nullptr;
  notice_changed_settings();
  try {
    profile = &profile_of(site.ze, site.device);
  } catch (const std::runtime_error& error) {
    note(error);
  }
  ModuleBuilder builder(site, descriptor, request);
  return builder.finish(profile != nullptr
                            ? cache.get_or_build(request, *profile, builder, why_uncacheable)
                            : cache.build_uncached(why_uncacheable, builder));
}

} // namespace syclcache::level_zero
