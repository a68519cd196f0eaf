#include "doctor/program/processes.hpp"

#include "cache/write_back.hpp"
#include "os/log.hpp"

namespace syclcache::doctor {
namespace {

void add_reported_miss(Process& process, std::string_view encoded) try {
  const Miss& miss = process.records.emplace_back(decode_miss(encoded));
  process.uncacheable += miss.outcome == MissOutcome::Uncacheable ? 1 : 0;
} catch (const FormatError& error) {
  log::warning("a miss of ", process.program, " cannot be read: ", error.what());
}

void add_event(Process& process, const Event& event) {
  process.has_reported = true;
  process.program = event.program;
  ApiEvents& api = event.api == Api::OpenCl ? process.opencl : process.level_zero;
  switch (event.kind) {
  case EventKind::HookReached:
    api.is_reached = true;
    if (event.api == Api::OpenCl) {
      api.loader = event.text;
    }
    break;
  case EventKind::HookOff:
    api.is_off = true;
    break;
  case EventKind::LoaderRefused:
    api.refused_loaders.insert(event.text);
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

bool could_have_reported(const Sighting& sighting) {
  return (sighting.libraries.opencl.has_hook || sighting.libraries.level_zero.has_hook) &&
         sighting.variables.contains(diagnosis_file_variable);
}

} // namespace

std::vector<Process> gather_processes(std::span<const Event> events,
                                      std::vector<Sighting> sightings) {
  std::map<std::pair<pid_t, std::string>, Process> by_identity;
  const auto process_of = [&by_identity](pid_t id, const std::string& executable) -> Process& {
    return by_identity.try_emplace({id, executable}, Process{id, executable}).first->second;
  };
  std::set<std::string> reporting_files;
  for (const Event& event : events) {
    add_event(process_of(event.process, event.executable), event);
    reporting_files.insert(event.executable);
  }
  for (Sighting& sighting : sightings) {
    // A process that has no /proc of its own cannot name its file.
    const bool is_nameless = by_identity.contains({sighting.process, ""});
    Process& process = process_of(sighting.process, is_nameless ? "" : sighting.executable);
    if (!process.has_reported) {
      process.program = sighting.program;
    }
    process.sighting = std::move(sighting);
  }

  std::vector<Process> processes;
  for (auto& [identity, process] : by_identity) {
    const bool is_idle_fork = !process.has_reported && process.sighting &&
                              could_have_reported(*process.sighting) &&
                              reporting_files.contains(process.executable);
    if (!is_idle_fork && !process.executable.ends_with(concat('/', driver_helper_name))) {
      processes.push_back(std::move(process));
    }
  }
  return processes;
}

} // namespace syclcache::doctor
