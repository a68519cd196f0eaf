#include "backend/level_zero/job.hpp"

#include "backend/driver_profile.hpp"
#include "backend/level_zero/descriptor.hpp"
#include "backend/level_zero/device.hpp"
#include "image/native_binary.hpp"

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

  std::string why_not_stored() const override {
    return why_driver_cache_misleads(DriverFamily::IntelGpu,
                                     profile_of(site_.ze, site_.device).identity, request_);
  }

  bool build() override {
    result_.attempt = create_module(site_, descriptor_);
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
  BuildRequest request;
  const DeviceProfile* profile = nullptr;
  if (why_uncacheable.empty()) {
    try {
      request = request_of(descriptor);
      profile = &profile_of(site.ze, site.device);
      why_uncacheable = why_settings_are_unknown(DriverFamily::IntelGpu);
    } catch (const std::runtime_error& error) {
      why_uncacheable = error.what();
    }
  }
  if (!why_uncacheable.empty()) {
    notice_changed_settings();
  }
  ModuleBuilder builder(site, descriptor, request);
  return builder.finish(profile != nullptr && why_uncacheable.empty()
                            ? cache.get_or_build(request, *profile, builder)
                            : cache.build_uncached(why_uncacheable, builder));
}

} // namespace syclcache::level_zero
