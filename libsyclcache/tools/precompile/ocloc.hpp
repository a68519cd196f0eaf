#pragma once

#include "os/file_watch.hpp"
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

/// Ocloc runs one installed ocloc, as a program or as a library in workers. It may be shared
/// between threads.
class Ocloc {
public:
  /// Asks the program for its version and its abilities. `program` is a path, or a name to look for
  /// on PATH. Throws InvalidValue if it cannot be used or lacks one of the targets.
  Ocloc(std::string program, os::Environment environment, std::span<const Target* const> targets);

  /// Does the same for the ocloc library that the dynamic loader finds. `helper` is the workers'
  /// program. Without `builds_source`, it does not spend time on finding the front end.
  Ocloc(const std::string& helper, os::Environment environment, const Target& target,
        bool builds_source, const JobControl& control);

  /// Lets workers compile with the program's library from now on, which saves a start for each
  /// build. It does nothing if the program is a wrapper, which may do anything.
  void keep_loaded(const std::string& helper);
  void stop_workers() const;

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
                         const JobControl& control) const;

private:
  /// Holds the result of one run.
  struct Run {
    os::ProcessResult process;
    /// If a worker did the run, these are the paths of the libraries that it has loaded.
    std::vector<std::string> loaded;
  };

  void examine(std::span<const Target* const> targets, bool builds_source);
  void create_workers(const std::string& helper);
  Run run(const Workspace& workspace, const os::Command& step, const JobControl& control,
          const std::string& flavour = {}) const;
  CompilerOutput run_step(const Workspace& workspace, const os::Command& step,
                          const JobControl& control, const std::string& flavour,
                          std::initializer_list<const char*> products,
                          bool (*is_product)(std::string_view bytes)) const;
  os::Command command(std::vector<std::string> arguments) const;
  os::ProcessResult probe(const Workspace& workspace, const os::Command& question) const;
  std::string find_version(const Workspace& workspace) const;
  /// Returns the argument of `-device` for the target, or "" if ocloc does not know it.
  std::string find_device(const Workspace& workspace, const Target& target) const;
  void find_compiler(const Workspace& workspace, const std::string& any_device, bool builds_source);
  /// Returns the libraries that ocloc loads when it is run with these arguments, and updates
  /// `source_start_time_`.
  std::vector<os::Library> find_libraries(const Workspace& workspace,
                                          std::vector<std::string> arguments);

  /// This is empty if there is only the library.
  std::string program_;
  std::string library_;
  /// This is null while the program does the work.
  std::unique_ptr<Workers> workers_;
  /// These are the compiler's libraries as the probes have found them, by path.
  std::map<std::string, std::optional<os::FileStamp>> probed_libraries_;
  /// A probe takes milliseconds, but may first have to load a 100 MB library over a network.
  JobControl probe_control_{std::chrono::minutes(2)};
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
  CompilerOutput compile(const PredictedBuild& build, const JobControl& control) const override;
  void stop_workers() const override { ocloc_.stop_workers(); }

private:
  Ocloc ocloc_;
  Fields settings_;
  bool for_any_driver_;
};

} // namespace syclcache
