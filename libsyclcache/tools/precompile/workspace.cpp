#include "precompile/workspace.hpp"

#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <csignal>
#include <cstdlib>
#include <filesystem>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

/// The most that a field of an entry can hold.
constexpr std::size_t max_output_size = UINT32_MAX;

} // namespace

Workspace::Workspace() {
  throw_if_interrupted();
  const char* variable = std::getenv("TMPDIR");
  const std::string parent = variable != nullptr && *variable != '\0' ? variable : "/tmp";
  path_ = os::absolute_path(parent + "/syclcache-XXXXXX");
  if (::mkdtemp(path_.data()) == nullptr) {
    os::throw_errno("create a scratch folder (set TMPDIR to choose another place) in", parent);
  }
}

Workspace::~Workspace() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void Workspace::write(const std::string& name, std::string_view bytes) const {
  const os::File file = os::File::open_for_append(concat(path_, '/', name));
  file.append(bytes);
  file.flush();
}

std::optional<std::string> Workspace::read(const std::string& name) const {
  return os::read_file(concat(path_, '/', name), max_output_size);
}

os::ProcessResult Workspace::run(os::Command command, std::optional<os::Duration> timeout) const {
  if (command.working_directory.empty()) {
    command.working_directory = path_;
  }
  command.environment["TMPDIR"] = path_;
  command.ends_with_descendants = true;
  // Our parent may have left it ignored, and then no child's status is kept.
  std::signal(SIGCHLD, SIG_DFL);
  os::ChildProcess child(command);
  child.watch(timeout, throw_if_interrupted);
  // A batch system signals the child too, and its death is then no failure of the compiler.
  throw_if_interrupted();
  return child.wait(0s);
}

} // namespace syclcache
