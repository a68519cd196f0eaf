#include "backend/driver_profile.hpp"

#include "cache/cache.hpp"
#include "cache/reporting.hpp"
#include "intel/compiler_files.hpp"
#include "intel/options.hpp"
#include "intel/targets.hpp"
#include "os/bytes.hpp"
#include "os/file_watch.hpp"
#include "os/machine.hpp"
#include "os/text.hpp"
#include "store/file_digests.hpp"
#include "store/write_back_queue.hpp"

#include <algorithm>
#include <atomic>
#include <set>
#include <system_error>
#include <utility>

namespace syclcache {
namespace {

constinit std::atomic<bool> hands_over = true;

/// The files that a driver may read again at any build, as they were when they were identified.
using Stamps = std::vector<std::pair<std::string, std::optional<os::FileStamp>>>;

class LoadedDriver final : public RunningDriver {
public:
  LoadedDriver(const DriverQuirks& quirks, bool needs_salt, std::string path, Stamps stamps)
      : quirks_(quirks), needs_salt_(needs_salt), path_(std::move(path)),
        stamps_(std::move(stamps)) {}

  std::string why_changed(Depth depth) const override try {
    if (depth >= Depth::ConfigFiles) {
      notice_changed_config_files();
    }
    std::string reason = why_settings_are_unknown(quirks_.family);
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
    return may_have_unseen_settings() && !uses_helper()
               ? concat(os::program_name(), ' ', os::loaded_libraries().front().build_id)
               : "";
  }

  std::string library() const override { return path_; }

  bool needs_helper(const BuildRequest& request) const override {
    // An object or a library has no machine code yet.
    return uses_helper() && request.operation != Operation::Compile && !makes_library(request);
  }

private:
  bool uses_helper() const { return quirks_.compiles_kernels_for_binary && hands_over; }

  const DriverQuirks& quirks_;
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
    return digests_->of(file.start != 0 ? map_->file_of(file) : file.path, settings_.readonly_dirs,
                        [this] { take_turn(); });
  }

  void save() const {
    if (digests_ && may_save()) {
      digests_->save_new(settings_.dir);
    }
  }

private:
  static constexpr os::Duration longest_wait = std::chrono::seconds(2);

  bool may_save() const { return allows_writing(settings_.mode) && !settings_.dir.empty(); }

  /// Of the ranks that start together on a machine, one reads the files and the others wait for its
  /// digests. Other machines may see other stamps.
  void take_turn() try {
    if (!may_save() || std::exchange(has_taken_turn_, true)) {
      return;
    }
    const Digest name = Digest::of("digests " + os::boot_id());
    place_ = join_write_back_queue(Tree::open_or_create(settings_.dir), name);
    if (!place_) {
      wait_for_write_backs(settings_.dir, std::min(settings_.lease_wait, longest_wait), name);
    }
    digests_->load(settings_.dir);
  } catch (const std::runtime_error& error) {
    log::debug("reading the compiler out of turn: ", error.what());
  }

  const Settings& settings_ = process_cache().settings();
  bool has_taken_turn_ = false;
  std::optional<os::File> place_;
  std::optional<FileDigests> digests_;
  std::optional<os::MemoryMap> map_;
};

/// Returns whether the driver's own cache is on under these variables.
bool uses_own_cache(const DriverQuirks& quirks, const DeviceIdentity& device,
                    const os::Environment& variables) {
  const auto& [variable, off_value, first_build] = quirks.cache_switch;
  const bool is_switched_off =
      !variable.empty() && os::value_of(variables, variable) == off_value &&
      parse_unsigned(driver_build_number(device.driver_version)).value_or(0) >= first_build;
  return quirks.has_cache && !is_switched_off;
}

/// Fills in which other caches the program would have if it ran alone. For a driver that needs a
/// salt, `is_salted` has the answer, from the variables of the driver's start.
void note_other_caches(DeviceProfile& profile, const DriverQuirks& quirks, bool is_salted) {
  constexpr std::string_view dpcpp_switch = "SYCL_CACHE_PERSISTENT";
  const os::Environment variables = os::current_environment([&](std::string_view name) {
    return name == dpcpp_switch || name == quirks.cache_switch.variable;
  });
  profile.dpcpp_has_cache = os::value_of(variables, dpcpp_switch) == "1";
  profile.driver_has_cache =
      quirks.needs_salt ? is_salted : uses_own_cache(quirks, profile.identity, variables);
}

/// Returns the ids of the loaded libraries of IGC, the Intel Graphics Compiler.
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
Stamps identify_files(DeviceProfile& profile, const DriverQuirks& quirks, const os::Library& driver,
                      std::span<const os::Library> libraries, bool takes_spirv) {
  const bool has_igc = quirks.compiles_with_igc;
  const std::vector<CompilerFile> files =
      has_igc ? files_of_igc(libraries)
              : files_of_driver(quirks.family, driver, libraries, takes_spirv);
  Stamps stamps;
  for (const auto& [name, file, use] : files) {
    if (file.start == 0) {
      stamps.emplace_back(file.path, os::stamp_of(file.path));
    } else if (const auto stamp =
                   has_igc && use == FileUse::All ? os::stamp_of(file.path) : std::nullopt) {
      profile.files_modified = std::max(profile.files_modified, stamp->modified);
    }
  }
  StoredDigests digests;
  const FileHasher hash = std::ref(digests);
  profile.identity.driver_library = id_of(driver, hash);
  profile.identity.compiler = has_igc ? ids_of_igc(libraries, hash) : "";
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

DeviceProfile complete_profile(DeviceIdentity identity, const DriverQuirks& quirks,
                               const void* driver_code, bool takes_spirv) {
  DeviceProfile profile{.identity = std::move(identity), .quirks = &quirks};
  bool needs_salt = quirks.needs_salt;
  std::string path;
  Stamps stamps;
  try {
    os::Environment variables = settings_at_start(quirks.family);
    needs_salt = needs_salt && uses_own_cache(quirks, profile.identity, variables);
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
    stamps = identify_files(profile, quirks, *driver, libraries, takes_spirv);
    if (const std::string config = installed_config_path(quirks.family, path); !config.empty()) {
      stamps.emplace_back(config, os::stamp_of(config));
      variables.merge(read_installed_config(config));
    }
    CodeSettings settings =
        code_settings(quirks.family, variables, process_cache().settings().key_variables,
                      [&](std::string_view name) { return os::has_string(*driver, name); });
    profile.identity.settings = std::move(settings.values);
    if (!settings.needs_real_build.empty()) {
      profile.why_uncacheable = concat(settings.needs_real_build, " asks for a real build");
    }
  } catch (const std::runtime_error& error) {
    profile.why_uncacheable = error.what();
  }
  notice_changed_config_files();
  note_other_caches(profile, quirks, needs_salt);
  if (is_diagnosed()) {
    report_event(EventKind::Device, profile.identity.api,
                 concat(profile.identity.name, ", with driver ", profile.identity.driver_version,
                        path.empty() ? "" : concat(" (", path, ')')));
  }
  profile.driver =
      std::make_shared<LoadedDriver>(quirks, needs_salt, std::move(path), std::move(stamps));
  return profile;
}

void keep_write_backs_in_process() {
  hands_over = false;
}

} // namespace syclcache
