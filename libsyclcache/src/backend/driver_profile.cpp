#include "backend/driver_profile.hpp"

#include "cache/diagnosis.hpp"
#include "cache/process_cache.hpp"
#include "intel/compiler_files.hpp"
#include "intel/targets.hpp"
#include "os/bytes.hpp"
#include "os/file_watch.hpp"
#include "os/machine.hpp"
#include "os/text.hpp"
#include "store/file_digests.hpp"

#include <algorithm>
#include <atomic>
#include <set>
#include <system_error>

namespace syclcache {
namespace {

constinit std::atomic<bool> hands_over = true;

/// The files that a driver may read again at any build, as they were when they were identified.
using Stamps = std::vector<std::pair<std::string, std::optional<os::FileStamp>>>;

class LoadedDriver final : public RunningDriver {
public:
  LoadedDriver(DriverFamily family, bool needs_salt, std::string path, Stamps stamps)
      : family_(family), needs_salt_(needs_salt), path_(std::move(path)),
        stamps_(std::move(stamps)) {}

  std::string why_changed(Depth depth) const override try {
    if (depth >= Depth::ConfigFiles) {
      notice_changed_config_files();
    }
    std::string reason = why_settings_are_unknown(family_);
    for (const auto& [path, stamp] : stamps_) {
      if (depth == Depth::CompilerFiles && reason.empty() && os::stamp_of(path) != stamp) {
        reason = concat(path, " has changed since the driver started");
      }
    }
    return reason;
  } catch (const std::system_error& error) {
    return error.what();
  }

  bool needs_salt() const override { return needs_salt_; }

  std::string unkeyed_settings() const override { return concat(settings_history()); }

  std::string only_for_program() const override {
    // What another process stores, it has built with the settings that the key names.
    return may_have_unseen_settings() && (family_ != DriverFamily::Pocl || !hands_over)
               ? concat(os::program_name(), ' ', os::loaded_libraries().front().build_id)
               : "";
  }

  std::string library_for_helper(const BuildRequest& request) const override {
    if (family_ != DriverFamily::Pocl || !hands_over) {
      return {};
    }
    // An object or a library has no machine code yet.
    return request.operation != Operation::Compile && !makes_library(request) ? path_ : "";
  }

private:
  DriverFamily family_;
  bool needs_salt_;
  std::string path_;
  Stamps stamps_;
};

/// Gives the digests of files, with the help of the process's stores.
class StoredDigests {
public:
  Digest operator()(const os::Library& file) {
    if (!digests_) {
      digests_.emplace().load(settings_.dir);
    }
    if (file.start != 0 && !map_) {
      map_.emplace();
    }
    return digests_->of(file.start != 0 ? map_->file_of(file) : file.path, settings_.readonly_dirs);
  }

  void save() const {
    if (digests_ && allows_writing(settings_.mode) && !settings_.dir.empty()) {
      digests_->save_new(settings_.dir);
    }
  }

private:
  const Settings& settings_ = process_cache().settings();
  std::optional<FileDigests> digests_;
  std::optional<os::MemoryMap> map_;
};

/// Before version 23.22 it had no switch, and was on wherever its folder existed.
bool has_own_cache(const DeviceIdentity& gpu, const os::Environment& variables) {
  constexpr std::uint64_t build_of_23_22 = 26516;
  return os::value_of(variables, "NEO_CACHE_PERSISTENT") != "0" ||
         parse_unsigned(driver_build_number(gpu.driver_version)).value_or(0) < build_of_23_22;
}

/// Fills in which other caches the program would have if it ran alone. A driver that we do not know
/// is taken to have one.
void note_other_caches(DeviceProfile& profile, DriverFamily family, bool gpu_has_cache) {
  const os::Environment variables = os::current_environment(
      [](std::string_view name) { return name.find("_CACHE") != std::string_view::npos; });
  const auto is = [&](std::string_view name, std::string_view value) {
    return os::value_of(variables, name) == value;
  };
  profile.dpcpp_has_cache = is("SYCL_CACHE_PERSISTENT", "1");
  profile.driver_has_cache = family == DriverFamily::IntelGpu ? gpu_has_cache
                             : family == DriverFamily::Pocl   ? !is("POCL_KERNEL_CACHE", "0")
                             : profile.identity.vendor.starts_with("NVIDIA")
                                 ? !is("CUDA_CACHE_DISABLE", "1")
                                 : family != DriverFamily::IntelCpu;
}

/// IGC is packaged apart, and is upgraded without any change to the driver's version.
std::string ids_of_igc(std::span<const os::Library> libraries, const FileHasher& hash) {
  std::set<std::string> ids;
  for (const os::Library& library : libraries) {
    if (is_igc(library)) {
      ids.insert(id_of(library, hash));
    }
  }
  if (ids.empty()) {
    throw std::runtime_error("the GPU driver has not loaded libigc");
  }
  return join(std::vector(ids.begin(), ids.end()), compiler_separator);
}

/// Fills in the ids of the driver and its compiler. Returns the stamps of the files that are not
/// loaded. Throws std::runtime_error.
Stamps identify_files(DeviceProfile& profile, DriverFamily family, const os::Library& driver,
                      std::span<const os::Library> libraries, bool takes_spirv) {
  const bool is_gpu = family == DriverFamily::IntelGpu;
  const std::vector<CompilerFile> files =
      is_gpu ? files_of_igc(libraries) : files_of_driver(family, driver, libraries, takes_spirv);
  Stamps stamps;
  for (const auto& [name, file, use] : files) {
    if (file.start == 0) {
      stamps.emplace_back(file.path, os::stamp_of(file.path));
    } else if (const auto stamp =
                   is_gpu && use == FileUse::All ? os::stamp_of(file.path) : std::nullopt) {
      profile.files_modified = std::max(profile.files_modified, stamp->modified);
    }
  }
  StoredDigests digests;
  const FileHasher hash = std::ref(digests);
  profile.identity.driver_library = id_of(driver, hash);
  profile.identity.compiler = is_gpu ? ids_of_igc(libraries, hash) : "";
  profile.identity.files = ids_of(files, hash);
  digests.save();
  return stamps;
}

} // namespace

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
                               const void* driver_code, bool takes_spirv) {
  DeviceProfile profile{std::move(identity)};
  bool needs_salt = family == DriverFamily::IntelGpu;
  std::string path;
  Stamps stamps;
  try {
    os::Environment variables = settings_at_start(family);
    needs_salt = needs_salt && has_own_cache(profile.identity, variables);
    const std::vector<os::Library> libraries = os::loaded_libraries();
    const auto driver = std::ranges::find_if(
        libraries, [&](const os::Library& library) { return library.contains(driver_code); });
    if (driver == libraries.end()) {
      throw std::runtime_error("the driver's library cannot be identified");
    }
    // The old GPU driver keeps it loaded only while a debugger is attached, and then adds options.
    if (std::ranges::any_of(libraries, [](const os::Library& library) {
          return library.file_name().starts_with("libigfxdbgxchg");
        })) {
      throw std::runtime_error("a debugger for kernels is attached");
    }
    path = os::absolute_path(driver->path);
    stamps = identify_files(profile, family, *driver, libraries, takes_spirv);
    if (const std::string config = installed_config_path(family, path); !config.empty()) {
      stamps.emplace_back(config, os::stamp_of(config));
      variables.merge(read_installed_config(config));
    }
    CodeSettings settings =
        code_settings(family, variables, process_cache().settings().key_variables,
                      [&](std::string_view name) { return os::has_string(*driver, name); });
    profile.identity.settings = std::move(settings.values);
    if (!settings.needs_real_build.empty()) {
      profile.why_uncacheable = concat(settings.needs_real_build, " asks for a real build");
    }
  } catch (const std::runtime_error& error) {
    profile.why_uncacheable = error.what();
  }
  notice_changed_config_files();
  note_other_caches(profile, family, needs_salt);
  if (is_diagnosed()) {
    report_event(EventKind::Device, profile.identity.api,
                 concat(profile.identity.name, ", with driver ", profile.identity.driver_version,
                        path.empty() ? "" : concat(" (", path, ')')));
  }
  profile.driver =
      std::make_shared<LoadedDriver>(family, needs_salt, std::move(path), std::move(stamps));
  return profile;
}

void keep_write_backs_in_process() {
  hands_over = false;
}

} // namespace syclcache
