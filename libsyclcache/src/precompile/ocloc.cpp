#include "precompile/ocloc.hpp"

#include "config/units.hpp"
#include "image/native_binary.hpp"
#include "key/compiler_files.hpp"
#include "key/file_hash.hpp"
#include "os/text.hpp"
#include "precompile/constant_defaults.hpp"
#include "precompile/workspace.hpp"

#include <algorithm>
#include <cstring>
#include <system_error>

namespace syclcache {
namespace {

/// A probe takes milliseconds, but may first have to load a 100 MB library over a network.
constexpr std::chrono::minutes probe_timeout{2};

constexpr std::string_view how_to_get_ocloc =
    "Install Intel's offline compiler (the package intel-ocloc, or intel-opencl-icd on Debian 12), "
    "or give its path with --ocloc.";

/// Lines that ocloc prints around the compiler's own.
constexpr std::string_view chatter[] = {"Compilation from IR", "Build succeeded.",
                                        "Build failed with error code",
                                        "Command was: ", "Linker execution has succeeded!"};

std::string without_chatter(std::string_view output) {
  std::string log;
  while (!output.empty()) {
    const std::string_view line = output.substr(0, output.find('\n'));
    output.remove_prefix(std::min(line.size() + 1, output.size()));
    if (std::none_of(std::begin(chatter), std::end(chatter),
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

/// The time that the steps of one compilation have between them.
struct TimeLimit {
  std::optional<os::Duration> timeout;
  os::Stopwatch watch;
};

/// `products` are the names that the file which it writes may have.
CompilerOutput run_step(const Workspace& workspace, os::Command step, const TimeLimit& limit,
                        std::initializer_list<const char*> products,
                        bool (*is_product)(std::string_view bytes)) {
  const auto time_left =
      limit.timeout
          ? std::optional(std::max(*limit.timeout - limit.watch.elapsed(), os::Duration(1)))
          : std::nullopt;
  const os::ProcessResult result = workspace.run(std::move(step), time_left);
  CompilerOutput outcome{.log = without_chatter(result.output), .net_time = result.processor_time};
  if (result.timed_out) {
    outcome.failure =
        concat("ocloc was stopped at the timeout of ", format_duration(*limit.timeout));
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
    outcome.log += without_chatter(result.errors);
  }
  return outcome;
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
             std::span<const Target* const> targets)
    : program_(program.find('/') == std::string::npos ? std::move(program)
                                                      : os::absolute_path(program)),
      environment_(std::move(environment)) {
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
    find_compiler(workspace, device(*targets.front()));
  }
}

bool Ocloc::has_flag(std::string_view flag) const {
  return std::find(help_words_.begin(), help_words_.end(), flag) != help_words_.end();
}

os::Command Ocloc::command(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), program_);
  return {std::move(arguments), environment_};
}

os::ProcessResult Ocloc::probe(const Workspace& workspace, const os::Command& question) const {
  try {
    return workspace.run(question, probe_timeout);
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
  // Only the dynamic loader knows which libraries this ocloc, or a wrapper around it, ends up with.
  os::Command question = command(std::move(arguments));
  question.environment["LD_DEBUG"] = "libs";
  question.environment.erase("LD_DEBUG_OUTPUT");
  constexpr std::string_view marker = "calling init: ";
  std::vector<os::Library> libraries;
  const os::ProcessResult answer = probe(workspace, question);
  source_start_time_ = answer.processor_time;
  for (const std::string& line : split(answer.errors, "\n")) {
    const std::size_t start = line.find(marker);
    const std::string path = start != std::string::npos ? line.substr(start + marker.size()) : "";
    if (path.starts_with('/')) {
      libraries.push_back(os::read_library(path));
    }
  }
  return libraries;
}

void Ocloc::find_compiler(const Workspace& workspace, const std::string& any_device) {
  // The compiler is loaded before the input is looked at, so a bad input makes this quick.
  workspace.write("probe.spv", "none");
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
  if (std::ranges::none_of(libraries, is_igc_front_end)) {
    std::ranges::move(
        find_libraries(workspace, {"compile", "-file", "probe.cl", "-device", any_device}),
        std::back_inserter(libraries));
  }
  files_ = ids_of(files_of_igc(libraries), hash);
}

CompilerOutput Ocloc::compile(const BuildRequest& request, const std::vector<std::string>& flags,
                              std::optional<os::Duration> timeout) const {
  const Workspace workspace;
  const TimeLimit limit{timeout};
  CompilerOutput link;
  if (request.operation == Operation::Link) {
    link = run_step(workspace, command(prepare_link(workspace, request, flags)), limit,
                    {linked_bitcode}, [](std::string_view bytes) { return !bytes.empty(); });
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
  CompilerOutput compilation = run_step(workspace, std::move(compiler), limit,
                                        {"output.bin", "output"}, starts_as_gpu_binary);
  compilation.log.insert(0, link.log);
  const os::Duration start =
      has_image_of(ImageFormat::Source, request) ? source_start_time_ : spirv_start_time_;
  const auto after_start = [start](os::Duration time) { return time - std::min(time, start); };
  compilation.net_time = after_start(link.net_time) + after_start(compilation.net_time);
  return compilation;
}

} // namespace syclcache
