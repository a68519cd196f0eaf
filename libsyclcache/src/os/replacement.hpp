#pragma once

#include "os/directory.hpp"
#include "os/interruption.hpp"

namespace syclcache::os {

/// A file of the user's, written under a hidden name until commit(). A reader sees the old file or
/// the new one and never a part, and neither an error nor a deferred signal leaves litter.
class Replacement {
public:
  /// The folder must outlive this.
  Replacement(const Directory& folder, std::string name);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  const File& file() const { return file_; }
  std::string final_path() const { return folder_.path_of(name_); }

  void commit();

private:
  const CleanupGuard guard_;
  const Directory& folder_;
  const std::string name_;
  /// Empty once the file has its real name.
  std::string hidden_name_;
  const File file_;
};

} // namespace syclcache::os
