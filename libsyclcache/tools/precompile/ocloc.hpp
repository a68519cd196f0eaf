#pragma once

#include "os/library.hpp"
#include "os/process.hpp"
#include "precompile/compiler.hpp"

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

// ocloc is Intel's offline compiler, which compiles for a GPU that need not be present. Like the
// GPU's driver, it leaves the work to the Intel Graphics Compiler (IGC), a library.
namespace syclcache {

class Workspace;

/// Ocloc runs one installed ocloc in child processes. It may be shared between threads.
class Ocloc {
public:
  /// Asks the program for its version and its abilities. `program` is a path, or a name to look for
  /// on PATH. Throws InvalidValue if it cannot be used or lacks one of the targets.
  Ocloc(std::string program, os::Environment environment, std::span<const Target* const> targets);

  /// Returns the version of the driver that it came with, such as "26.27.039122".
  const std::string& version() const { return version_; }

  /// Returns the build id of the IGC library that it loads, or "" if no target was given.
  const std::string& compiler() const { return compiler_; }

  /// Returns the ids of IGC's other files and of its OpenCL C front end.
  const CompilerFileIds& files() const { return files_; }

  /// Returns whether `ocloc compile` has this flag.
  bool has_flag(std::string_view flag) const;

  /// Asks ocloc whether it can compile for the target, which need not be one of the constructor's.
  bool knows(const Target& target) const;

  /// Returns the argument of `-device` for one of the constructor's targets.
  const std::string& device(const Target& target) const { return devices_.at(&target); }

  /// Compiles the request's image, or links its inputs, with their specialization constants.
  /// `flags` give the device and the options. why_ocloc_differs() must have accepted the request.
  /// The result does not list the kernels.
  CompilerOutput compile(const BuildRequest& request, const std::vector<std::string>& flags,
                         std::optional<os::Duration> timeout) const;

private:
  os::Command command(std::vector<std::string> arguments) const;
  os::ProcessResult probe(const Workspace& workspace, const os::Command& question) const;
  std::string find_version(const Workspace& workspace) const;
  /// Returns the argument of `-device` for the target, or "" if ocloc does not know it.
  std::string find_device(const Workspace& workspace, const Target& target) const;
  void find_compiler(const Workspace& workspace, const std::string& any_device);
  /// Returns the libraries that ocloc loads when it is run with these arguments, and updates
  /// `source_start_time_`.
  std::vector<os::Library> find_libraries(const Workspace& workspace,
                                          std::vector<std::string> arguments);

  std::string program_;
  os::Environment environment_;
  std::string version_;
  std::vector<std::string> help_words_;
  std::map<const Target*, std::string> devices_;
  std::string compiler_;
  CompilerFileIds files_;
  /// These are the processor times that ocloc needs to start and to load its compiler.
  os::Duration spirv_start_time_{};
  os::Duration source_start_time_{};
};

/// OclocCompiler is the Compiler for named targets. It needs no device.
class OclocCompiler final : public Compiler {
public:
  /// Takes the `settings` that ocloc_environment() returns, which become part of each key.
  OclocCompiler(Ocloc ocloc, Fields settings, bool for_any_driver)
      : ocloc_(std::move(ocloc)), settings_(std::move(settings)), for_any_driver_(for_any_driver) {}

  const Ocloc& ocloc() const { return ocloc_; }

  std::optional<Omission> omission_for(const PredictedBuild& build) const override;
  Candidate entry_for(const PredictedBuild& build) const override;
  std::vector<std::string> setup_for(const PredictedBuild& build) const override;
  CompilerOutput compile(const PredictedBuild& build,
                         std::optional<os::Duration> timeout) const override;

private:
  Ocloc ocloc_;
  Fields settings_;
  bool for_any_driver_;
};

} // namespace syclcache
