#include "backend/driver_profile.hpp"

#include "image/targets.hpp"
#include "os/bytes.hpp"
#include "os/file.hpp"
#include "os/library.hpp"
#include "os/log.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"
#include "runtime/process_cache.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <system_error>
#include <tuple>

#include <unistd.h>

namespace syclcache {
namespace {

struct StartingPoint {
  os::Environment variables;
  os::Environment gpu_config;
  /// Why the config files could not be read.
  std::string error;

  StartingPoint(char** entries, std::string_view working_folder)
      : variables(os::parse_environment(entries)) {
    try {
      gpu_config = read_driver_config(DriverFamily::IntelGpu, "", working_folder);
    } catch (const std::system_error& failure) {
      error = failure.what();
    }
  }
};

/// The arguments of the first call count.
const StartingPoint& starting_point(char** variables = environ,
                                    std::string_view working_folder = {}) {
  static const StartingPoint& point = *new StartingPoint(variables, working_folder);
  return point;
}

os::Environment code_variables_in(char** variables) {
  const std::vector<std::string>& extra_names = process_cache().settings().key_variables;
  return os::parse_environment(
      variables, [&](std::string_view name) { return is_code_variable(name, extra_names); });
}

std::size_t hash_of_variables(char** variables) {
  std::array<std::size_t, 2> chain{1};
  for (; variables != nullptr && *variables != nullptr; ++variables) {
    chain[1] = quick_hash(*variables);
    chain[0] = quick_hash(bytes_of(chain));
  }
  return chain[0];
}

CodeSettings settings_in(const os::Environment& variables, DriverFamily family) {
  return code_settings(family, variables, process_cache().settings().key_variables);
}

class LoadedDriver final : public RunningDriver {
public:
  LoadedDriver(DriverFamily family, bool needs_salt) : family_(family), needs_salt_(needs_salt) {}
  std::string why_changed(Depth /*depth*/) const override {
    return why_settings_are_unknown(family_);
  }
  bool needs_salt() const override { return needs_salt_; }
  std::string unkeyed_settings() const override { return why_settings_are_unknown(family_); }

private:
  DriverFamily family_;
  bool needs_salt_;
};

} // namespace

void note_driver_start() {
  starting_point();
}

void note_driver_start(char** variables, std::string_view working_folder) {
  starting_point(variables, working_folder);
}

void describe_intel_gpu(DeviceIdentity& identity, std::uint32_t ip_version, std::uint32_t pci_id) {
  const unsigned char id_bytes[] = {static_cast<unsigned char>(pci_id >> 8),
                                    static_cast<unsigned char>(pci_id)};
  identity.id = "0x" + to_hex(bytes_of(id_bytes));
  identity.architecture = dotted_ip_version(ip_version);
  if (const Target* target = target_of_device(ip_version, pci_id)) {
    identity.target = target->name;
  }
}

DeviceProfile complete_profile(DeviceIdentity identity, DriverFamily family,
                               const void* driver_code) {
  const auto driver = os::library_containing(driver_code);
  if (!driver) {
    return {.why_uncacheable = "the driver's library cannot be identified"};
  }
  identity.driver_library = driver->build_id;

  const StartingPoint& start = starting_point();
  os::Environment variables = start.variables;
  if (family == DriverFamily::IntelGpu) {
    // IGC is packaged apart, and is upgraded without any change to the driver's version.
    identity.compiler = join(os::build_ids_of_libraries("libigc.so"), compiler_separator);
    if (identity.compiler.empty()) {
      return {.why_uncacheable = "the GPU driver has not loaded libigc"};
    }
    if (!start.error.empty()) {
      return {.why_uncacheable = start.error};
    }
    variables.insert(start.gpu_config.begin(), start.gpu_config.end());
  } else {
    variables.merge(read_driver_config(family, driver->path));
  }

  CodeSettings settings = settings_in(variables, family);
  DeviceProfile profile;
  if (!settings.needs_real_build.empty()) {
    profile.why_uncacheable = concat(settings.needs_real_build, " asks for a real build");
  }
  identity.settings = std::move(settings.values);
  profile.identity = std::move(identity);
  profile.driver = std::make_shared<LoadedDriver>(family, family == DriverFamily::IntelGpu);
  return profile;
}

std::string why_settings_are_unknown(DriverFamily family) {
  static constinit std::atomic<const std::string*> first_reasons[driver_family_count] = {};
  const auto index = static_cast<std::size_t>(family);
  std::atomic<const std::string*>& first_reason = first_reasons[index];
  if (const std::string* reason = first_reason) {
    return *reason;
  }
  // Every request asks. Few programs change their environment between two, and hashing it takes a
  // fraction of the time of looking up every name.
  static constinit std::atomic<std::size_t> harmless_states[driver_family_count] = {};
  std::atomic<std::size_t>& last_harmless = harmless_states[index];
  const std::size_t state = hash_of_variables(environ);
  if (state == last_harmless.load(std::memory_order_relaxed)) {
    return {};
  }
  std::string reason = why_settings_are_unknown(family, environ);
  if (reason.empty()) {
    last_harmless.store(state, std::memory_order_relaxed);
    return {};
  }
  const std::string* none = nullptr;
  if (auto copy = std::make_unique<const std::string>(reason);
      first_reason.compare_exchange_strong(none, copy.get())) {
    std::ignore = copy.release();
  }
  return reason;
}

void notice_changed_settings() noexcept try {
  const os::PreservedErrno preserved;
  for (std::size_t family = 0; family < driver_family_count; ++family) {
    why_settings_are_unknown(static_cast<DriverFamily>(family));
  }
} catch (const std::exception& error) {
  log::warning("cannot look at the driver's settings: ", error.what());
}

std::string why_settings_are_unknown(DriverFamily family, char** later_variables) {
  static const os::Environment& at_start = *new os::Environment([] {
    os::Environment variables = starting_point().variables;
    std::erase_if(variables, [](const auto& variable) {
      return !is_code_variable(variable.first, process_cache().settings().key_variables);
    });
    return variables;
  }());
  const os::Environment now = code_variables_in(later_variables);
  if (now == at_start) {
    return {};
  }
  const CodeSettings before = settings_in(at_start, family);
  const CodeSettings after = settings_in(now, family);
  if (before.values == after.values && before.needs_real_build == after.needs_real_build) {
    return {};
  }
  for (const auto& [one, other] : {std::pair(&now, &at_start), std::pair(&at_start, &now)}) {
    for (const auto& [name, value] : *one) {
      if (const auto found = other->find(name); found == other->end() || found->second != value) {
        return concat("the program changed ", name, " after the driver had started");
      }
    }
  }
  return {};
}

} // namespace syclcache
