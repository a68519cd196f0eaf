#pragma once

#include "os/environment.hpp"
#include "precompile/files/image_file.hpp"
#include "precompile/files/loader_cache.hpp"

#include <optional>
#include <string>
#include <vector>

namespace syclcache {

/// Where glibc's dynamic loader looks for a program's libraries. Nothing is run.
class LibrarySearch {
public:
  /// What one loaded file contributes.
  struct Scope {
    /// What $ORIGIN stands for.
    std::string origin;
    /// Its own RPATH, followed by those of the files through which it was loaded.
    std::vector<std::string> rpath;
    std::optional<std::vector<std::string>> runpath;
    bool uses_default_folders = true;
  };

  LibrarySearch(const ImageFile& program, const os::Environment& environment);

  const Scope& program_scope() const { return program_scope_; }
  static Scope scope_of(const ImageFile& library, const Scope& loaded_by);

  /// The files that the loader would try, in its order. It takes the first that is for x86-64.
  std::vector<std::string> candidates(const std::string& name, const Scope& needed_by) const;

private:
  Scope program_scope_;
  std::vector<std::string> library_path_;
  LoaderCache cache_;
};

} // namespace syclcache
