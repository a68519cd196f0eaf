#pragma once

#include "os/library.hpp"
#include "os/process.hpp"
#include "precompile/compiler.hpp"

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace syclcache {

class Workspace;

/// Intel's offline compiler, run in child processes. It may be shared between threads.
class Ocloc {
public:
  /// Finds out what this ocloc is and can do. `program` is a path, or a name to look for on PATH.
  /// Throws InvalidValue if it cannot be used or lacks one of the targets.
  Ocloc(std::string program, os::Environment environment, std::span<const Target* const> targets);

  /// That of the driver that it came with, such as "26.27.039122".
  const std::string& version() const { return version_; }

  /// The build id of the IGC library that it loads. Empty if no target was given.
  const std::string& compiler() const { return compiler_; }

  /// The other files of IGC and its front end.
  const CompilerFileIds& files() const { return files_; }

  /// Whether `ocloc compile` has this flag.
  bool has_flag(std::string_view flag) const;

  /// Asks whether it can compile for any target.
  bool knows(const Target& target) const;

  /// What `-device` takes for one of the constructor's targets.
  const std::string& device(const Target& target) const { return devices_.at(&target); }

  /// Compiles the request's image, or links its inputs, with their constants. `flags` give the
  /// device and the options. It must be a request that why_ocloc_differs() lets pass. The
  /// kernels are not named in the result.
  CompilerOutput compile(const BuildRequest& request, const std::vector<std::string>& flags,
                         std::optional<os::Duration> timeout) const;

private:
  os::Command command(std::vector<std::string> arguments) const;
  os::ProcessResult probe(const Workspace& workspace, const os::Command& question) const;
  std::string find_version(const Workspace& workspace) const;
  /// Empty if it does not know the target.
  std::string find_device(const Workspace& workspace, const Target& target) const;
  void find_compiler(const Workspace& workspace, const std::string& any_device);
  /// Returns those that it loads when it is run with these arguments, and notes how long that
  /// takes.
  std::vector<os::Library> find_libraries(const Workspace& workspace,
                                          std::vector<std::string> arguments);

  std::string program_;
  os::Environment environment_;
  std::string version_;
  std::vector<std::string> help_words_;
  std::map<const Target*, std::string> devices_;
  std::string compiler_;
  CompilerFileIds files_;
  /// The processor time that it needs to start and to load its compiler.
  os::Duration spirv_start_time_{};
  os::Duration source_start_time_{};
};

} // namespace syclcache
