#include "doctor/program/processes.hpp"

#include "cache/helper.hpp"
#include "doctor/drivers.hpp"
#include "hook/names.hpp"
#include "os/file.hpp"
#include "os/log.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <boost/filesystem/operations.hpp>
#include <system_error>

namespace syclcache::doctor {
namespace {

void add_reported_miss(Process& process, std::string_view encoded) try {
  const Miss& miss = process.records.emplace_back(decode_miss(encoded));
  process.uncacheable += miss.outcome == MissOutcome::Uncacheable ? 1 : 0;
} catch (const FormatError& error) {
  log::warning("a miss of ", process.program, " cannot be read: ", error.what());
}

/// Resolves the links and the "../" steps by which a library was found, as /proc has them resolved.
std::string plain_path(const std::string& path) {
  boost::system::error_code error;
  const boost::filesystem::path resolved = boost::filesystem::canonical(path, error);
  return path.starts_with('/') && !error ? resolved.string() : path;
}

void add_event(Process& process, const Event& event) {
  process.has_reported = true;
  process.program = event.program;
  ApiEvents& api = process.apis[event.api];
  switch (event.kind) {
  case EventKind::HookReached:
    api.is_reached = true;
    if (const std::string loader = plain_path(event.text);
        event.api == Api::OpenCl && std::ranges::count(api.loaders, loader) == 0) {
      api.loaders.push_back(loader);
    }
    break;
  case EventKind::HookOff:
    api.is_off = true;
    break;
  case EventKind::LoaderRefused:
    api.refused_loaders.insert(plain_path(event.text));
    break;
  case EventKind::Device:
    api.devices.insert(event.text);
    break;
  case EventKind::Binary:
    ++api.binaries;
    break;
  case EventKind::Hit:
    ++process.hits;
    break;
  case EventKind::MissStarted:
    ++process.misses;
    process.roots = split(event.text, std::string_view("\0", 1));
    break;
  case EventKind::Miss:
    add_reported_miss(process, event.text);
    break;
  }
}

bool could_have_reported(const ProcessSnapshot& snapshot) {
  return (snapshot.libraries.apis.opencl.has_hook || snapshot.libraries.apis.level_zero.has_hook) &&
         snapshot.variables.contains(diagnosis_file_variable);
}

struct HookFailure {
  std::string reason;
  std::string remedy;
};

std::optional<HookFailure> find_lost_variable(const ProcessSnapshot& snapshot,
                                              const HookName& hook) {
  const std::string list = os::value_of(snapshot.variables, hook.variable).value_or("");
  if (std::ranges::any_of(split(list, hook.separators),
                          [&hook](const std::string& item) { return hook.is_named_by(item); })) {
    return std::nullopt;
  }
  return {
      {concat("it was started ", list.empty() ? "without " : "with another ", hook.variable,
              snapshot.variables.contains(diagnosis_file_variable)
                  ? ", which something has changed on the way"
                  : ", in an environment that was cleared"),
       concat(
           "Have the script or launcher that starts it keep ", hook.variable,
           " and the SYCLCACHE_ variables, or put 'syclcache run --' directly in front of it.")}};
}

/// A loader that supports layers holds the name of their variable.
bool is_known_to_lack_layers(const std::string& loader) try {
  constexpr std::size_t max_size = std::size_t{64} << 20;
  const auto content = os::read_file(loader, max_size);
  return content && content->find(opencl_hook.variable) == std::string::npos;
} catch (const std::system_error&) {
  return false;
}

HookFailure find_opencl_failure(const ProcessSnapshot& snapshot) {
  const std::set<std::string>& loaders = snapshot.libraries.apis.opencl.loaders;
  if (auto lost = find_lost_variable(snapshot, opencl_hook)) {
    return std::move(*lost);
  }
  if (const auto loader = std::ranges::find_if(loaders, is_known_to_lack_layers);
      loader != loaders.end() || loaders.empty()) {
    const std::string start =
        loaders.empty() ? "it has no libOpenCL, so it may have a loader without layers built in"
                        : concat("the loader ", *loader, " does not support layers");
    if (!snapshot.libraries.has_preload) {
      return {concat(start, ", and the library that reaches such a loader is not preloaded"),
              concat(reach_loader_without_layers, " Have scripts and launchers keep LD_PRELOAD.")};
    }
    return {concat(start, ", and it does not call the preloaded library, as when it is opened with "
                          "RTLD_DEEPBIND or dlmopen"),
            "Have the program open it, and the plug-in that needs it, without those, and take "
            "other wrappers of dlsym out of LD_PRELOAD."};
  }
  return {concat("the loader ", *loaders.begin(), " has not loaded the layer"),
          "Plain 'syclcache doctor' tells whether the layer loads. If it does, the program changes "
          "OPENCL_LAYERS before its first call, cannot see syclcache's files, or opens the driver "
          "itself."};
}

HookFailure find_level_zero_failure(const ProcessSnapshot& snapshot) {
  const Libraries& libraries = snapshot.libraries;
  if (auto lost = find_lost_variable(snapshot, level_zero_hook)) {
    return std::move(*lost);
  }
  if (!libraries.has_preload) {
    return {"the dynamic linker has not loaded the hook that LD_PRELOAD names",
            "Let the program see syclcache's files. A program that is linked statically, or has 32 "
            "bits or raised privileges, cannot be cached."};
  }
  if (libraries.has_musl) {
    return {"it runs under musl", "Use a build of the program for glibc."};
  }
  if (libraries.apis.level_zero.loaders.empty()) {
    return {"it has no libze_loader, so it has a loader built in, or calls the driver directly",
            "Link it to libze_loader.so.1."};
  }
  return {"the loader does not call the hook, as when it is opened with RTLD_DEEPBIND or dlmopen",
          "Have the program open it, and the plug-in that needs it, without those, and take other "
          "wrappers of dlsym out of LD_PRELOAD. The hook also needs a glibc as new as the one that "
          "syclcache was built with."};
}

/// Returns whether the process's calls pass through the hook.
bool is_hooked(const Process& process, Api api, const ApiLibraries& loaded) {
  const ApiEvents& events = process.apis[api];
  // A loader of Level Zero that is built in calls our dlsym too, but gets no module to us.
  if (api == Api::LevelZero && !loaded.drivers.empty() && loaded.loaders.empty()) {
    return events.binaries > 0 || !events.devices.empty();
  }
  return events.is_reached || loaded.has_hook;
}

} // namespace

std::vector<Process> gather_processes(std::span<const Event> events,
                                      std::vector<ProcessSnapshot> snapshots) {
  std::map<std::pair<pid_t, std::string>, Process> by_identity;
  const auto process_of = [&by_identity](pid_t id, const std::string& executable) -> Process& {
    return by_identity.try_emplace({id, executable}, Process{id, executable}).first->second;
  };
  std::set<std::string> reporting_files;
  for (const Event& event : events) {
    add_event(process_of(event.process, event.executable), event);
    reporting_files.insert(event.executable);
  }
  for (ProcessSnapshot& snapshot : snapshots) {
    // A process that has no /proc of its own cannot name its file.
    const bool is_nameless = by_identity.contains({snapshot.process, ""});
    Process& process = process_of(snapshot.process, is_nameless ? "" : snapshot.executable);
    if (!process.has_reported) {
      process.program = snapshot.program;
    }
    process.snapshot = std::move(snapshot);
  }

  std::vector<Process> processes;
  for (auto& [identity, process] : by_identity) {
    const bool is_idle_fork = !process.has_reported && process.snapshot &&
                              could_have_reported(*process.snapshot) &&
                              reporting_files.contains(process.executable);
    if (!is_idle_fork && !process.executable.ends_with(concat('/', driver_helper_name))) {
      processes.push_back(std::move(process));
    }
  }
  return processes;
}

ApiUse judge_api_use(const Process& process, Api api, const Settings& settings) {
  const ProcessSnapshot snapshot = process.snapshot.value_or(ProcessSnapshot{});
  const ApiLibraries& loaded = snapshot.libraries.apis[api];
  const ApiEvents& events = process.apis[api];
  ApiUse use{.loader = loaded.loaders.empty() ? "" : *loaded.loaders.begin(),
             .drivers = {loaded.drivers.begin(), loaded.drivers.end()}};
  if (!events.loaders.empty()) {
    use.loader = events.loaders.front().empty() ? process.executable : events.loaders.front();
  }
  // Intel's OpenCL may itself be built on its Level Zero driver.
  const bool serves_opencl = api == Api::LevelZero && loaded.loaders.empty() &&
                             !snapshot.libraries.apis.opencl.drivers.empty();
  if (serves_opencl || (loaded.drivers.empty() && !events.is_reached && !loaded.has_hook)) {
    return use;
  }
  HookFailure failure;
  if (events.is_off || settings.mode == Mode::Off || !settings.wants(api_names[api].setting)) {
    use.state = HookState::Off;
  } else if (!is_hooked(process, api, loaded)) {
    use.state = HookState::NotReached;
    failure = ApiTable<decltype(&find_opencl_failure)>{find_opencl_failure,
                                                       find_level_zero_failure}[api](snapshot);
  } else if (process.has_reported) {
    use.state = HookState::Reached;
  } else {
    use.state = HookState::Unreported;
    const auto file = os::value_of(snapshot.variables, diagnosis_file_variable);
    failure = {file ? concat("it cannot write to ", *file)
                    : concat("it was started without ", diagnosis_file_variable),
               "Put 'syclcache doctor --' directly in front of it, or give it that variable and "
               "a TMPDIR that both can see. Without the other SYCLCACHE_ variables it may use "
               "another cache."};
  }
  use.reason = std::move(failure.reason);
  use.remedy = std::move(failure.remedy);
  return use;
}

} // namespace syclcache::doctor
