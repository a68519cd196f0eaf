#include "doctor/program/process_watch.hpp"

#include "os/directory.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"

#include <algorithm>
#include <ctime>
#include <system_error>

#include <unistd.h>

namespace syclcache::doctor {
namespace {

constexpr os::Duration shortest_pause = std::chrono::milliseconds(5);

/// A pause is this many times as long as the work of a look, so that the program keeps its cores.
constexpr int pause_per_work = 10;

os::Duration processor_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// It is empty if the process has ended, or belongs to somebody else.
std::string read_process_file(pid_t process, std::string_view name) try {
  constexpr std::size_t max_size = std::size_t{64} << 20;
  return os::read_file(concat("/proc/", process, '/', name), max_size).value_or("");
} catch (const std::system_error& error) {
  log::debug(error.what());
  return {};
}

/// Returns the last number in the line of /proc/PID/status that has this label.
std::optional<pid_t> id_in_status(pid_t process, std::string_view label) {
  for (const std::string& line : split(read_process_file(process, "status"), "\n")) {
    if (line.starts_with(label)) {
      return static_cast<pid_t>(parse_unsigned(split(line, "\t ").back()).value_or(0));
    }
  }
  return std::nullopt;
}

os::Environment variables_of(pid_t process) {
  os::Environment variables;
  for (const std::string& entry : split(read_process_file(process, "environ"), {"\0", 1})) {
    if (const std::size_t sign = entry.find('='); sign != std::string::npos) {
      variables.emplace(entry.substr(0, sign), entry.substr(sign + 1));
    }
  }
  return variables;
}

/// It is the name that the process would give itself in the record of misses.
std::string name_of_process(pid_t process) {
  const std::string arguments = read_process_file(process, "cmdline");
  const std::string first = arguments.substr(0, arguments.find('\0'));
  return first.substr(first.rfind('/') + 1);
}

} // namespace

std::optional<bool> ProcessWatch::is_descendant(pid_t process) {
  if (const auto found = known_.find(process); found != known_.end()) {
    return found->second;
  }
  const std::optional<pid_t> parent = id_in_status(process, "PPid:");
  if (!parent) {
    return std::nullopt;
  }
  // If the parent has ended just now, the next look finds the new one.
  const std::optional<bool> verdict =
      *parent == ::getpid() || *parent == 0 ? std::optional(*parent != 0) : is_descendant(*parent);
  if (verdict) {
    known_.emplace(process, *verdict);
  }
  return verdict;
}

void ProcessWatch::look_at(pid_t process) {
  const std::string executable = os::executable_path(process);
  if (executable.empty()) {
    return;
  }
  const auto earlier = sightings_.find({process, executable});
  const bool is_new = earlier == sightings_.end();
  Sighting sighting = is_new ? Sighting{.executable = executable} : earlier->second;
  names_.add_mapped(read_process_file(process, "maps"), sighting.libraries);
  if (!sighting.libraries.has_any_api()) {
    return;
  }
  if (is_new) {
    sighting.process = id_in_status(process, "NSpid:").value_or(process);
    sighting.program = name_of_process(process);
    sighting.variables = variables_of(process);
  }
  // Otherwise it has ended or become another program, and what was read may be a mixture.
  if (os::executable_path(process) == executable) {
    sightings_.insert_or_assign({process, executable}, std::move(sighting));
  }
}

os::Duration ProcessWatch::look() {
  const os::Duration start = processor_time();
  std::set<pid_t> present;
  try {
    const auto folder = os::Directory::open("/proc");
    for (const std::string& name : folder ? folder->names() : std::vector<std::string>()) {
      if (const auto id = parse_unsigned(name)) {
        present.insert(static_cast<pid_t>(*id));
      }
    }
    if (os::executable_path(::getpid()) != os::executable_path()) {
      failure_ = "/proc belongs to another namespace of processes";
    }
  } catch (const std::system_error& error) {
    failure_ = error.what();
  }
  // The id of a process that has gone may be given to another.
  std::erase_if(known_, [&present](const auto& known) { return !present.contains(known.first); });
  for (const pid_t process : present) {
    if (failure_.empty() && is_descendant(process).value_or(false)) {
      look_at(process);
    }
  }
  return std::max(shortest_pause, (processor_time() - start) * pause_per_work);
}

std::vector<Sighting> ProcessWatch::sightings() const {
  std::vector<Sighting> all;
  all.reserve(sightings_.size());
  for (const auto& [identity, sighting] : sightings_) {
    all.push_back(sighting);
  }
  return all;
}

} // namespace syclcache::doctor
