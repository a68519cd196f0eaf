#include "precompile/ocloc.hpp"

#include "config/units.hpp"
#include "intel/compiler_files.hpp"
#include "intel/targets.hpp"
#include "intel/zebin.hpp"
#include "key/digest.hpp"
#include "os/machine.hpp"
#include "os/text.hpp"
#include "precompile/driver_parity.hpp"
#include "worker/empty_kernel.hpp"
#include "worker/protocol.hpp"
#include "worker/workspace.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include <unistd.h>

namespace syclcache {
namespace {

constexpr std::string_view how_to_get_ocloc =
    "Install Intel's offline compiler (the package intel-ocloc, or intel-opencl-icd on Debian 12), "
    "or give its path with --ocloc.";

/// ocloc prints lines that start like these around the compiler's own log.
constexpr std::string_view status_lines[] = {"Compilation from IR", "Build succeeded.",
                                             "Build failed with error code",
                                             "Command was: ", "Linker execution has succeeded!"};

std::string without_status_lines(std::string_view output) {
  std::string log;
  while (!output.empty()) {
    const std::string_view line = output.substr(0, output.find('\n'));
    output.remove_prefix(std::min(line.size() + 1, output.size()));
    if (std::none_of(std::begin(status_lines), std::end(status_lines),
                     [line](std::string_view start) { return line.starts_with(start); })) {
      log += concat(line, '\n');
    }
  }
  log.erase(log.find_last_not_of('\n') + 1);
  return log.empty() ? log : log + '\n';
}

std::string describe_failure(const os::ProcessResult& result) {
  if (result.status) {
    return concat("ocloc failed with exit status ", *result.status);
  }
  return concat(
      "ocloc crashed with signal ", result.signal, " (", ::strsignal(result.signal),
      "). Old releases do so on SPIR-V from newer compilers: try a newer one with --ocloc.");
}

/// Returns whether the program is a binary, and not a script. A name is looked for on PATH.
bool is_binary_program(const std::string& program) {
  const char* search_path = std::getenv("PATH");
  const bool is_path = program.find('/') != std::string::npos;
  for (const std::string& folder :
       split(is_path || search_path == nullptr ? "/" : search_path, ":")) {
    if (const std::string path = concat(folder, '/', program); ::access(path.c_str(), X_OK) == 0) {
      return os::read_kernel_file(path, 4) == "\177ELF";
    }
  }
  return false;
}

bool is_part_of_compiler(const std::string& path) {
  const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
  return std::ranges::any_of(
      std::array{"libocloc", "libigc", "libigdfcl", "libopencl-clang", "libLLVM", "libclang"},
      [name](const char* start) { return name.starts_with(start); });
}

constexpr char linked_bitcode[] = "linked.bc";

/// Writes the link's inputs, and returns the arguments that make `linked_bitcode` of them.
std::vector<std::string> prepare_link(const Workspace& workspace, const BuildRequest& link,
                                      const std::vector<std::string>& flags) {
  std::vector<std::string> arguments = {"link", "-out", linked_bitcode, "-out_format", "LLVM_BC"};
  for (std::size_t index = 0; index < link.inputs.size(); ++index) {
    const std::string file = concat("input", index, ".spv");
    workspace.write(file, spirv_with_constants(link.inputs[index]));
    arguments.insert(arguments.end(), {"-file", file});
  }
  // A driver gives its options to both steps. This one knows no device.
  for (std::size_t index = 0; index + 1 < flags.size(); ++index) {
    if (flags[index] == "-options" || flags[index] == "-internal_options") {
      arguments.insert(arguments.end(), {flags[index], flags[index + 1]});
      ++index;
    }
  }
  return arguments;
}

/// Writes the compiler's inputs, unless a link has made them, and returns its arguments.
std::vector<std::string> prepare_compile(const Workspace& workspace, const BuildRequest& request,
                                         const std::vector<std::string>& flags) {
  std::vector<std::string> arguments = {"compile", "-out_dir",          workspace.path(), "-output",
                                        "output",  "-output_no_suffix", "-exclude_ir"};
  std::string input = linked_bitcode;
  if (request.operation == Operation::Link) {
    arguments.emplace_back("-llvm_input");
  } else {
    const bool spirv = request.image->format() == ImageFormat::Spirv;
    input = spirv ? "input.spv" : "input.cl";
    workspace.write(input, spirv_with_constants(request));
    if (spirv) {
      arguments.emplace_back("-spirv_input");
    }
  }
  arguments.insert(arguments.end(), {"-file", concat(workspace.path(), '/', input)});

  arguments.insert(arguments.end(), flags.begin(), flags.end());
  return arguments;
}

} // namespace

Ocloc::Ocloc(std::string program, os::Environment environment,
             std::span<const Target* const> targets) try
    : program_(program.find('/') == std::string::npos ? std::move(program)
                                                      : os::absolute_path(program)),
      environment_(std::move(environment)) {
  examine(targets, true);
} catch (const std::system_error& error) {
  throw InvalidValue(error.what());
}

Ocloc::Ocloc(const std::string& helper, os::Environment environment, const Target& target,
             bool builds_source, const JobControl& control)
    : library_("libocloc.so"), environment_(std::move(environment)) {
  create_workers(helper);
  probe_control_.on_poll = control.on_poll;
  examine({{&target}}, builds_source);
  probe_control_.on_poll = nullptr;
}

void Ocloc::create_workers(const std::string& helper) {
  const auto launcher = [helper, environment = environment_](const Workspace&) {
    return os::Command{{helper}, environment};
  };
  workers_ = std::make_unique<Workers>(launcher, "");
}

void Ocloc::keep_loaded(const std::string& helper) {
  if (!library_.empty() && is_binary_program(program_)) {
    create_workers(helper);
  }
}

void Ocloc::stop_workers() const {
  if (workers_) {
    workers_->stop();
  }
}

Ocloc::Run Ocloc::run(const Workspace& workspace, const os::Command& step,
                      const JobControl& control, const std::string& flavour) const {
  if (!workers_) {
    return {workspace.run(step, control.timeout)};
  }
  Fields job{{"task", std::string(worker_task::ocloc)},
             {"library", library_},
             {"folder", step.working_directory.empty()
                            ? workspace.path()
                            : os::absolute_path(step.working_directory)}};
  for (const std::string& argument : step.arguments) {
    job.push_back({"argument", argument});
  }
  JobReply reply = workers_->run(encode_fields(job), flavour, control);
  Run result{std::move(reply.process)};
  if (!reply.answer) {
    return result;
  }
  const auto status = parse_unsigned(reply.field("status"));
  result.process.status = static_cast<int>(status.value_or(1));
  result.process.errors += status ? "" : reply.field("failure");
  bool is_the_same = status.has_value();
  for (Field& field : *reply.answer) {
    if (field.name == "loaded") {
      is_the_same &= !is_part_of_compiler(field.value) || probed_libraries_.contains(field.value);
      result.loaded.push_back(std::move(field.value));
    }
  }
  // The program may find other libraries than a worker does, by a search path of its own.
  return is_the_same || program_.empty() ? result : Run{workspace.run(step, control.timeout)};
}

/// Runs ocloc once, and reads the file that it writes, which has one of the names in `products`.
CompilerOutput Ocloc::run_step(const Workspace& workspace, const os::Command& step,
                               const JobControl& control, const std::string& flavour,
                               std::initializer_list<const char*> products,
                               bool (*is_product)(std::string_view bytes)) const {
  const os::ProcessResult result = run(workspace, step, control, flavour).process;
  CompilerOutput outcome{.log = without_status_lines(result.output),
                         .has_crashed = !result.status,
                         .net_time = result.processor_time};
  if (result.timed_out) {
    outcome.failure = "ocloc was stopped";
  } else if (!result.succeeded()) {
    outcome.failure = describe_failure(result);
  } else {
    for (const char* product : products) {
      if (outcome.binary.empty()) {
        outcome.binary = workspace.read(product).value_or("");
      }
    }
    outcome.failure = is_product(outcome.binary) ? "" : "ocloc wrote no binary";
  }
  if (!outcome.failure.empty()) {
    outcome.log += without_status_lines(result.errors);
  }
  return outcome;
}

void Ocloc::examine(std::span<const Target* const> targets, bool builds_source) {
  const Workspace workspace;
  version_ = find_version(workspace);
  help_words_ = split(probe(workspace, command({"compile", "--help"})).output, white_space);
  if (!has_flag("-exclude_ir")) {
    throw InvalidValue(concat("ocloc ", version_, " is too old: it lacks -exclude_ir. ",
                              "Install version 22.43 or later, or give its path with --ocloc."));
  }
  for (const Target* target : targets) {
    devices_[target] = find_device(workspace, *target);
    if (device(*target).empty()) {
      throw InvalidValue(
          concat("ocloc ", version_, " cannot compile for ", target->name,
                 ". Use the ocloc that comes with that GPU's driver, and give its path "
                 "with --ocloc."));
    }
  }
  if (!targets.empty()) {
    find_compiler(workspace, device(*targets.front()), builds_source);
  }
}

bool Ocloc::has_flag(std::string_view flag) const {
  return std::find(help_words_.begin(), help_words_.end(), flag) != help_words_.end();
}

os::Command Ocloc::command(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), program_.empty() ? "ocloc" : program_);
  return {std::move(arguments), environment_};
}

os::ProcessResult Ocloc::probe(const Workspace& workspace, const os::Command& question) const {
  try {
    return run(workspace, question, probe_control_).process;
  } catch (const std::system_error& error) {
    throw InvalidValue(concat(error.what(), ". ", how_to_get_ocloc));
  }
}

std::string Ocloc::find_version(const Workspace& workspace) const {
  // The answer is a file with the question's name, and ends in a NUL.
  const std::string question = "OCL_DRIVER_VERSION";
  const os::ProcessResult result = probe(workspace, command({"query", question}));
  const std::string answer = workspace.read(question).value_or("");
  std::string version(trim(std::string_view(answer).substr(0, answer.find('\0'))));
  if (!result.succeeded() || driver_build_number(version).empty()) {
    const std::string said(trim(result.errors).substr(0, 400));
    throw InvalidValue(concat(program_, " does not tell its version as ocloc does",
                              said.empty() ? "" : ": ", said, ". ", how_to_get_ocloc));
  }
  return version;
}

std::string Ocloc::find_device(const Workspace& workspace, const Target& target) const {
  // The name leaves the revision to ocloc, which knows best which one is sold. Since names have
  // changed their meaning between releases, the answer counts only if it is this target.
  const std::string version = dotted_ip_version(target.ip_version);
  const std::string architecture = version.substr(0, version.rfind('.') + 1);
  for (const std::string& spelling : {std::string(target.ocloc_name), version}) {
    // A refusal repeats the version that was asked for.
    const os::ProcessResult answer = probe(workspace, command({"ids", spelling}));
    const auto words = split(answer.succeeded() ? answer.output : "", white_space);
    const auto found = std::find_if(words.rbegin(), words.rend(), [&](const std::string& word) {
      return word.starts_with(architecture) && parse_unsigned(word.substr(architecture.size()));
    });
    if (found != words.rend()) {
      return *found;
    }
  }
  return {};
}

bool Ocloc::knows(const Target& target) const {
  return !find_device(Workspace(), target).empty();
}

std::vector<os::Library> Ocloc::find_libraries(const Workspace& workspace,
                                               std::vector<std::string> arguments) {
  os::Command question = command(std::move(arguments));
  std::vector<std::string> paths;
  if (workers_) {
    paths = run(workspace, question, probe_control_).loaded;
  } else {
    // Only the dynamic loader knows which libraries a program, or a wrapper, ends up with.
    question.environment["LD_DEBUG"] = "libs";
    question.environment.erase("LD_DEBUG_OUTPUT");
    constexpr std::string_view marker = "calling init: ";
    const os::ProcessResult answer = probe(workspace, question);
    source_start_time_ = answer.processor_time;
    for (const std::string& line : split(answer.errors, "\n")) {
      const std::size_t start = line.find(marker);
      paths.push_back(start != std::string::npos ? line.substr(start + marker.size()) : "");
    }
  }
  std::vector<os::Library> libraries;
  for (const std::string& path : paths) {
    if (path.starts_with('/')) {
      if (is_part_of_compiler(path)) {
        probed_libraries_.emplace(path, os::stamp_of(path));
      }
      if (libraries.emplace_back(os::read_library(path)).file_name() == "libocloc.so") {
        library_ = path;
      }
    }
  }
  return libraries;
}

void Ocloc::find_compiler(const Workspace& workspace, const std::string& any_device,
                          bool builds_source) {
  // The compiler is loaded before the input is looked at, so a bad input makes this quick. But it
  // makes IGC end its process, which a worker must survive.
  workspace.write("probe.spv", workers_ ? empty_kernel_in_spirv() : "none");
  workspace.write("probe.cl", "#error\n");
  std::vector<os::Library> libraries = find_libraries(
      workspace, {"compile", "-file", "probe.spv", "-spirv_input", "-device", any_device});
  // Source needs longer if ocloc loads its front end only then, as the second probe will show.
  spirv_start_time_ = source_start_time_;
  const auto igc = std::ranges::find_if(libraries, is_igc);
  if (igc == libraries.end()) {
    throw InvalidValue(
        concat("ocloc ", version_,
               " does not load its compiler, libigc.so. Install "
               "the Intel Graphics Compiler that belongs to it (libigc1 or libigc2)."));
  }
  const FileHasher hash = [](const os::Library& file) { return hash_file(file.path); };
  compiler_ = id_of(*igc, hash);
  if (builds_source && std::ranges::none_of(libraries, is_igc_front_end)) {
    std::ranges::move(
        find_libraries(workspace, {"compile", "-file", "probe.cl", "-device", any_device}),
        std::back_inserter(libraries));
  }
  files_ = ids_of(files_of_igc(libraries), hash);
}

CompilerOutput Ocloc::compile(const BuildRequest& request, const std::vector<std::string>& flags,
                              const JobControl& control) const {
  const Workspace workspace;
  const os::Stopwatch watch;
  // The flags have the request's own options too, of which the macros must not count.
  std::string flavour = flavour_of(request);
  for (std::size_t index = 0; index < flags.size(); ++index) {
    flavour += index > 0 && flags[index - 1] == "-options" ? "" : concat(' ', flags[index]);
  }
  // The steps share the time.
  const auto step = [&](const os::Command& line, std::initializer_list<const char*> products,
                        bool (*is_product)(std::string_view bytes)) {
    JobControl rest = control;
    if (control.timeout) {
      rest.timeout = std::max(*control.timeout - watch.elapsed(), os::Duration(1));
    }
    CompilerOutput output = run_step(workspace, line, rest, flavour, products, is_product);
    if (output.has_crashed && control.timeout && watch.elapsed() >= *control.timeout) {
      output.failure += concat(" at the timeout of ", format_duration(*control.timeout));
    }
    return output;
  };
  CompilerOutput link;
  if (request.operation == Operation::Link) {
    link = step(command(prepare_link(workspace, request, flags)), {linked_bitcode},
                [](std::string_view bytes) { return !bytes.empty(); });
    if (!link.failure.empty()) {
      return link;
    }
  }
  os::Command compiler = command(prepare_compile(workspace, request, flags));
  if (request.image && request.image->format() == ImageFormat::Source) {
    // The compiler looks for headers from its working folder. In this one it finds the files that
    // were tracked for the key, as a driver would.
    compiler.working_directory = request.working_folder + '.';
  }
  // Releases differ in whether "no suffix" covers the extension.
  CompilerOutput compilation = step(compiler, {"output.bin", "output"}, starts_as_gpu_binary);
  compilation.log.insert(0, link.log);
  for (const auto& [path, stamp] : probed_libraries_) {
    if (os::stamp_of(path) != stamp) {
      return {concat(path, " has been replaced since ocloc was examined")};
    }
  }
  const os::Duration start =
      has_image_of(ImageFormat::Source, request) ? source_start_time_ : spirv_start_time_;
  const auto after_start = [&](os::Duration time) {
    return workers_ ? time : time - std::min(time, start);
  };
  compilation.net_time = after_start(link.net_time) + after_start(compilation.net_time);
  return compilation;
}

std::optional<Omission> OclocCompiler::omission_for(const PredictedBuild& build) const {
  std::string reason = why_ocloc_differs(ocloc_, build.request, build.destination->api);
  if (reason.empty()) {
    return std::nullopt;
  }
  return Omission{build.name, build.destination, OmissionKind::Unpredictable, std::move(reason)};
}

Candidate OclocCompiler::entry_for(const PredictedBuild& build) const {
  const TargetIdentity target{
      build.destination->api, std::string(build.destination->target->name),
      for_any_driver_ ? std::string(any_driver) : driver_build_number(ocloc_.version()), settings_};
  if (for_any_driver_) {
    return {make_key(build.request, target)};
  }
  return {make_key(build.request, target), ocloc_.compiler(),
          ocloc_.files().for_request(build.request)};
}

std::vector<std::string> OclocCompiler::setup_for(const PredictedBuild& build) const {
  return ocloc_flags(ocloc_, build.request, *build.destination->target, build.destination->api);
}

CompilerOutput OclocCompiler::compile(const PredictedBuild& build,
                                      const JobControl& control) const {
  CompilerOutput output = ocloc_.compile(build.request, setup_for(build), control);
  if (output.failure.empty()) {
    output.kernels = native_kernel_names(output.binary);
    drop_embedded_ir(output.binary);
  }
  return output;
}

} // namespace syclcache
