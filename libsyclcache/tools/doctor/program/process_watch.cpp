#include "doctor/program/process_watch.hpp"

#include "hook/names.hpp"
#include "os/directory.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"

#include <algorithm>
#include <ctime>
#include <system_error>

#include <boost/filesystem/operations.hpp>
#include <unistd.h>

namespace syclcache::doctor {
namespace {

std::string_view stem_of(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.substr(0, name.find('.'));
}

/// Python wheels carry copies with a hash in the name.
bool is_copy_of(std::string_view stem, std::string_view name) {
  return stem.substr(0, stem.find('-')) == name;
}

/// Returns the libraries that the loader would open, as its variables and files name them.
std::vector<std::string> registered_drivers(const os::Environment& variables) {
  std::vector<std::string> drivers =
      split(os::value_of(variables, "OCL_ICD_FILENAMES").value_or(""), ":");
  const std::string place =
      os::value_of(variables, "OCL_ICD_VENDORS").value_or("/etc/OpenCL/vendors");
  try {
    std::vector<std::string> files = {place};
    if (boost::filesystem::is_directory(place)) {
      for (const auto& file : boost::filesystem::directory_iterator(place)) {
        files.push_back(file.path().string());
      }
    }
    for (const std::string& file : files) {
      if (const auto text = file.ends_with(".icd") ? os::read_file(file, 4096) : std::nullopt) {
        drivers.emplace_back(trim(*text));
      }
    }
  } catch (const std::runtime_error& error) {
    log::debug("not all registered drivers are known: ", error.what());
  }
  return drivers;
}

constexpr os::Duration shortest_pause = std::chrono::milliseconds(5);

/// A pause is this many times as long as the work of a look, so that the program keeps its cores.
constexpr int pause_per_work = 10;

os::Duration processor_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// Reads a file in /proc/PID. Returns an empty text if the process has ended, or belongs to
/// somebody else.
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

/// Returns the name that the process would give itself in the record of misses.
std::string name_of_process(pid_t process) {
  const std::string arguments = read_process_file(process, "cmdline");
  const std::string first = arguments.substr(0, arguments.find('\0'));
  return first.substr(first.rfind('/') + 1);
}

} // namespace

bool Libraries::has_any_api() const {
  return std::ranges::any_of(all_apis, [this](Api api) {
    return !apis[api].loaders.empty() || !apis[api].drivers.empty();
  });
}

LibraryNames::LibraryNames(const os::Environment& variables)
    : opencl_drivers_{"libamdocl64", "libigdrcl",       "libigdrcl_legacy1",
                      "libintelocl", "libMesaOpenCL",   "libnvidia-opencl",
                      "libpocl",     "libRusticlOpenCL"} {
  for (const std::string& driver : registered_drivers(variables)) {
    if (!stem_of(driver).empty()) {
      opencl_drivers_.emplace(stem_of(driver));
    }
  }
}

void LibraryNames::add_file(std::string_view path, Libraries& libraries) const {
  const std::string_view stem = stem_of(path);
  if (opencl_hook.is_named_by(path)) {
    libraries.apis.opencl.has_hook = true;
  } else if (level_zero_hook.is_named_by(path)) {
    libraries.has_preload = true;
  } else if (stem == stem_of(level_zero_worker_file)) {
    libraries.apis.level_zero.has_hook = true;
  } else if (is_copy_of(stem, "libOpenCL")) {
    libraries.apis.opencl.loaders.emplace(path);
  } else if (is_copy_of(stem, "libze_loader")) {
    libraries.apis.level_zero.loaders.emplace(path);
  } else if (stem.starts_with("libze_intel_gpu")) {
    libraries.apis.level_zero.drivers.emplace(path);
  } else if (opencl_drivers_.contains(stem)) {
    libraries.apis.opencl.drivers.emplace(path);
  } else if (stem.starts_with("ld-musl-") || path.ends_with("musl/libc.so")) {
    libraries.has_musl = true;
  }
}

void LibraryNames::add_mapped(std::string_view maps, Libraries& libraries) const {
  // A line has the permissions after its first space, and ends with the path of the file, if any.
  while (!maps.empty()) {
    std::string_view line = maps.substr(0, maps.find('\n'));
    maps.remove_prefix(std::min(line.size() + 1, maps.size()));
    if (constexpr std::string_view mark = " (deleted)"; line.ends_with(mark)) {
      line.remove_suffix(mark.size());
    }
    const std::size_t path = line.find('/');
    if (path != std::string_view::npos && line.substr(line.find(' ') + 1).starts_with("r-x")) {
      add_file(line.substr(path), libraries);
    }
  }
}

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
  // Our own child has the user's preloaded libraries too, before it becomes the program.
  if (executable.empty() || executable == os::executable_path()) {
    return;
  }
  const auto earlier = snapshots_.find({process, executable});
  const bool is_new = earlier == snapshots_.end();
  ProcessSnapshot snapshot = is_new ? ProcessSnapshot{.executable = executable} : earlier->second;
  names_.add_mapped(read_process_file(process, "maps"), snapshot.libraries);
  if (!snapshot.libraries.has_any_api()) {
    return;
  }
  if (is_new) {
    snapshot.process = id_in_status(process, "NSpid:").value_or(process);
    snapshot.program = name_of_process(process);
    snapshot.variables = variables_of(process);
  }
  // Otherwise it has ended or become another program, and what was read may be a mixture.
  if (os::executable_path(process) == executable) {
    snapshots_.insert_or_assign({process, executable}, std::move(snapshot));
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

std::vector<ProcessSnapshot> ProcessWatch::snapshots() const {
  std::vector<ProcessSnapshot> all;
  all.reserve(snapshots_.size());
  for (const auto& [identity, snapshot] : snapshots_) {
    all.push_back(snapshot);
  }
  return all;
}

} // namespace syclcache::doctor
