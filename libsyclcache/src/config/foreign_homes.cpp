#include "config/foreign_homes.hpp"

#include "config/units.hpp"
#include "os/file.hpp"
#include "os/names.hpp"
#include "os/text.hpp"

#include <climits>
#include <cstdlib>
#include <system_error>

#include <unistd.h>

namespace syclcache {
namespace {

/// Returns the real path of the longest part that exists, which is where the rest would be created.
std::string existing_part_of(std::string path) {
  char resolved[PATH_MAX];
  while (::realpath(path.c_str(), resolved) == nullptr) {
    const std::size_t slash = path.rfind('/');
    if (slash == std::string::npos || slash == 0) {
      return slash == 0 || ::realpath(".", resolved) == nullptr ? "/" : resolved;
    }
    path.resize(slash);
  }
  return resolved;
}

bool lies_in(const std::string& path, std::string_view folder) {
  return concat(path, '/').starts_with(
      concat(folder.substr(0, folder.find_last_not_of('/') + 1), '/'));
}

/// It reads the file itself, because asking the name service could open a socket.
std::string home_of_root() {
  try {
    constexpr std::size_t max_size = std::size_t{64} << 20;
    for (const std::string& line :
         split(os::read_file("/etc/passwd", max_size).value_or(""), "\n")) {
      // The home comes between the last two colons.
      const std::string fields = line.substr(0, line.rfind(':'));
      const std::string home = fields.substr(fields.rfind(':') + 1);
      if (line.starts_with("root:") && home.starts_with('/')) {
        return home;
      }
    }
  } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): the usual place will do
  }
  return "/root";
}

[[noreturn]] void refuse_place(const std::string& path, const std::string& folder) {
  throw InvalidValue(concat("root does not use ", path, ", because ", folder,
                            " is another user's. Choose a place of root's own, or run as that "
                            "user."));
}

} // namespace

bool belongs_to_a_user(const std::string& path) {
  try {
    const auto status = os::status_of(path);
    return status && os::is_ordinary_user(status->owner);
  } catch (const std::system_error&) {
    return false;
  }
}

ForeignHomes::ForeignHomes(const os::Environment& environment) {
  if (::geteuid() != 0) {
    return;
  }
  for (const char* name : {"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"}) {
    for (std::string& folder : split(os::value_of(environment, name).value_or(""), ":")) {
      // A container may have a volume of any owner as root's home, or inside it.
      if (belongs_to_a_user(existing_part_of(folder)) && !lies_in(folder, home_of_root())) {
        folders_.push_back(std::move(folder));
      }
    }
  }
}

const std::string* ForeignHomes::home_of(const std::string& path) const {
  for (const std::string& folder : folders_) {
    if (!path.empty() &&
        (lies_in(path, folder) || (belongs_to_a_user(folder) &&
                                   lies_in(existing_part_of(path), existing_part_of(folder))))) {
      return &folder;
    }
  }
  return nullptr;
}

os::Environment ForeignHomes::removed_from(os::Environment environment) const {
  if (folders_.empty()) {
    return environment;
  }
  const auto is_foreign = [this](const std::string& path) { return home_of(path) != nullptr; };
  if (is_foreign(os::value_of(environment, "HOME").value_or(""))) {
    environment["HOME"] = home_of_root();
  }
  environment["USER"] = environment["LOGNAME"] = "root";
  for (const char* name : {"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "SYCL_CACHE_DIR"}) {
    if (is_foreign(os::value_of(environment, name).value_or(""))) {
      environment.erase(name);
    }
  }
  std::vector<std::string> folders = split(environment["XDG_CONFIG_DIRS"], ":");
  std::erase_if(folders, is_foreign);
  environment["XDG_CONFIG_DIRS"] = join(folders, ":");
  return environment;
}

void ForeignHomes::keep_out(const std::string& path) const {
  if (const std::string* home = home_of(path)) {
    refuse_place(path, *home);
  }
}

void ForeignHomes::keep_out_of_any_users_folder(const std::string& path) const {
  if (empty() || lies_in(path, home_of_root())) {
    return;
  }
  if (const std::string folder = existing_part_of(path); belongs_to_a_user(folder)) {
    refuse_place(path, folder);
  }
}

} // namespace syclcache
