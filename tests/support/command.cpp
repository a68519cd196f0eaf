#include "support/command.hpp"

#include "os/text.hpp"
#include "support/paths.hpp"
#include "support/sanitizers.hpp"
#include "support/skip.hpp"

#include <list>
#include <sstream>
#include <thread>

std::ostream& syclcache::os::operator<<(std::ostream& stream, const ProcessResult& result) {
  if (result.status) {
    stream << "exit status " << *result.status;
  } else {
    stream << (result.timed_out ? "timed out, signal " : "signal ") << result.signal;
  }
  return stream << "\nstdout:\n" << result.output << "\nstderr:\n" << result.errors;
}

namespace syclcache::test {

os::Command clean_command(const Scratch& scratch, Arguments arguments) {
  os::Command command{.arguments = std::move(arguments),
                      .environment = {{"PATH", "/usr/bin:/bin"},
                                      {"HOME", scratch.folder("home")},
                                      {"TMPDIR", scratch.folder("tmp")},
                                      {"XDG_CACHE_HOME", scratch / "home/.cache"},
                                      {"XDG_CONFIG_HOME", scratch / "home/.config"},
                                      {"XDG_CONFIG_DIRS", scratch / "etc"},
                                      // What is built ahead depends on the machine's load.
                                      {"SYCLCACHE_AHEAD", "off"}},
                      .working_directory = scratch.path()};
  command.environment.merge(sanitizer_variables());
  return command;
}

os::Command launched_by(const Arguments& launcher, os::Command command) {
  command.arguments.insert(command.arguments.begin(), launcher.begin(), launcher.end());
  return command;
}

Arguments strace(const Arguments& options) {
  // The leak checker traces its own process, which cannot have a second tracer.
  Arguments launcher = {"/usr/bin/strace", "-E", "ASAN_OPTIONS=detect_leaks=0"};
  need_installed(launcher.front());
  launcher.insert(launcher.end(), options.begin(), options.end());
  return launcher;
}

os::Command with_mounts(const Arguments& mounts, os::Command command) {
  const std::string bwrap = "/usr/bin/bwrap";
  need_installed(bwrap);
  Arguments launcher = {bwrap, "--die-with-parent", "--dev-bind", "/", "/"};
  static const bool allowed = run(launched_by(launcher, {.arguments = {"/bin/true"}})).succeeded();
  if (!allowed) {
    skip("bwrap may not create a mount namespace here; allow unprivileged user namespaces, or "
         "give the container CAP_SYS_ADMIN");
  }
  launcher.insert(launcher.end(), mounts.begin(), mounts.end());
  return launched_by(launcher, std::move(command));
}

os::ProcessResult run(const os::Command& command) {
  return os::ChildProcess(command).wait(patience);
}

os::ProcessResult expect_success(os::ProcessResult result) {
  if (!result.succeeded()) {
    std::ostringstream message;
    message << "a command failed: " << result;
    throw std::runtime_error(message.str());
  }
  return result;
}

os::ProcessResult run_ok(const os::Command& command) {
  return expect_success(run(command));
}

std::vector<os::ProcessResult> run_together(const std::vector<os::Command>& commands) {
  std::list<os::ChildProcess> children(commands.begin(), commands.end());
  std::vector<os::ProcessResult> results;
  results.reserve(children.size());
  for (os::ChildProcess& child : children) {
    results.push_back(child.wait(patience));
  }
  return results;
}

void wait_until(const std::function<bool()>& condition) {
  const os::Stopwatch waited;
  while (!condition()) {
    if (waited.elapsed() > patience) {
      throw std::runtime_error("what the test waits for did not happen");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

std::string test_program(std::string_view name) {
  std::string path = concat(paths::programs_dir, '/', name);
  if (!exists(path)) {
    skip(concat(name, " was not built; run scripts/install-packages and scripts/setup-rig, then "
                      "configure and build again"));
  }
  return path;
}

void need_installed(const std::string& path) {
  if (!exists(path)) {
    skip(path + " is not installed; run scripts/install-packages");
  }
}

} // namespace syclcache::test
