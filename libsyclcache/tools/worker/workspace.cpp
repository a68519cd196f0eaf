#include "worker/workspace.hpp"

#include "os/system_calls.hpp"
#include "os/text.hpp"
#include "source/headers.hpp"

#include <csignal>
#include <cstdlib>
#include <system_error>

#include <boost/filesystem/operations.hpp>

namespace syclcache {
namespace {

using namespace std::chrono_literals;
namespace fs = boost::filesystem;

/// A field of a cache entry can hold no more than this.
constexpr std::size_t max_output_size = UINT32_MAX;

/// Staged headers lie this deep, which leaves room for names that climb with "../".
constexpr std::string_view nesting = "/1/2/3/4/5/6/7/8";

/// Returns whether a relative path stays below its start at every step.
bool stays_inside(std::string_view path) {
  int depth = 0;
  for (const std::string& step : split(path, "/")) {
    depth += step == ".." ? -1 : static_cast<int>(step != ".");
    if (depth < 1) {
      return false;
    }
  }
  return true;
}

/// Gives each include folder a place of its own, by a path from the working folder. The last comes
/// first, since "$I1" is the start of "$I10".
std::string relocated_options(const BuildRequest& request) {
  std::string options = *request.keyed_options;
  for (std::size_t index = parse_include_options(request.options).folders.size(); index-- > 0;) {
    const std::string label = folder_label(index);
    if (const std::size_t place = options.find(label); place != std::string::npos) {
      options.replace(place, label.size(), concat("syclcache-include-", index, nesting));
    }
  }
  return options;
}

/// Returns a header's path from the working folder, or nothing for a header with an absolute path.
std::optional<std::string> place_of(const std::string& label,
                                    std::span<const std::string> folders) {
  if (label.starts_with("./")) {
    return label;
  }
  for (std::size_t index = 0; index < folders.size(); ++index) {
    const std::string prefix = folder_label(index) + '/';
    if (label.starts_with(prefix) && !folders[index].starts_with('/')) {
      return concat(folders[index], '/', label.substr(prefix.size()));
    }
  }
  return std::nullopt;
}

void create_folders(const fs::path& path) {
  boost::system::error_code error;
  fs::create_directories(path, error);
  if (error) {
    throw std::system_error(error.value(), std::generic_category(),
                            concat("cannot create the directory ", path.string()));
  }
}

} // namespace

Workspace::Workspace() {
  throw_if_interrupted();
  const char* variable = std::getenv("TMPDIR");
  const std::string parent = variable != nullptr && *variable != '\0' ? variable : "/tmp";
  path_ = os::absolute_path((fs::path(parent) / "syclcache-XXXXXX").string());
  // Boost cannot create a folder that has the mode 0700 from the start.
  if (::mkdtemp(path_.data()) == nullptr) {
    os::throw_errno("create a scratch folder (set TMPDIR to choose another place) in", parent);
  }
}

Workspace::~Workspace() {
  boost::system::error_code ignored;
  fs::remove_all(path_, ignored);
}

void Workspace::write(const std::string& name, std::string_view bytes) const {
  const os::File file = os::File::open_for_append(concat(path_, '/', name));
  file.append(bytes);
  file.flush();
}

std::optional<std::string> Workspace::read(const std::string& name) const {
  return os::read_file(concat(path_, '/', name), max_output_size);
}

os::Command Workspace::adapt(os::Command command) const {
  if (command.working_directory.empty()) {
    command.working_directory = path_;
  }
  command.environment["TMPDIR"] = path_;
  command.ends_with_descendants = true;
  // Our parent may have left it ignored, and then no child's status is kept.
  std::signal(SIGCHLD, SIG_DFL);
  return command;
}

os::ProcessResult Workspace::run(os::Command command, std::optional<os::Duration> timeout) const {
  os::ChildProcess child(adapt(std::move(command)));
  child.watch(timeout, throw_if_interrupted);
  // A batch system signals the child too, and its death is then no failure of the compiler.
  throw_if_interrupted();
  return child.wait(0s);
}

void stage_headers(BuildRequest& request, const Workspace& workspace,
                   const std::string& folder_name) {
  const std::string inside = concat(folder_name, nesting, '/');
  request.working_folder = concat(workspace.path(), '/', inside);
  create_folders(request.working_folder);
  // There are keyed options exactly if the folders' paths cannot get into the code.
  if (request.keyed_options) {
    request.options = relocated_options(request);
  }
  const std::vector<std::string> folders = parse_include_options(request.options).folders;
  for (const Header& header : request.headers) {
    const auto place = place_of(header.name, folders);
    if (!place || !stays_inside(inside + *place)) {
      continue;
    }
    const fs::path path = request.working_folder + *place;
    create_folders(path.parent_path());
    if (!os::status_of(path.string())) {
      workspace.write(inside + *place, header.text.bytes());
    }
  }
  if (!headers_are_unchanged(request)) {
    throw Untrackable("it includes a file by a path that can get into the code or that is the "
                      "system's, and that file has changed");
  }
}

} // namespace syclcache
