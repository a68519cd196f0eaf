#pragma once

#include "os/environment.hpp"

#include <string>
#include <vector>

namespace syclcache {

/// The folders of other users that the variables name as root's own, as they do under `sudo -E`.
/// What root creates there locks that user out, and what it reads there could make it run that
/// user's code. For any other user than root there are none.
class ForeignHomes {
public:
  explicit ForeignHomes(const os::Environment& environment);

  bool empty() const { return folders_.empty(); }

  /// Returns the variables without those folders, and with root's own home in place of such a HOME.
  /// USER and LOGNAME then name root too.
  os::Environment removed_from(os::Environment environment) const;

  /// Throws InvalidValue if the path lies in one of them, or leads there through links.
  void keep_out(const std::string& path) const;

  /// The same for a folder of any user but root. It does nothing if there are no foreign homes.
  void keep_out_of_any_users_folder(const std::string& path) const;

private:
  const std::string* home_of(const std::string& path) const;

  std::vector<std::string> folders_;
};

/// Whether the path exists and belongs to another user than root.
bool belongs_to_a_user(const std::string& path);

} // namespace syclcache
