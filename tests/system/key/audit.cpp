// The audit of the key. It traces a real compiler from its start to the end of a build, and fails
// on each file or variable that is neither in the key nor in audit_harmless.hpp. A file is in the
// key if the entry is no longer served once that file is altered, or is put where it was absent.
#include "intel/code_settings.hpp"
#include "os/library.hpp"
#include "os/text.hpp"
#include "support/catch.hpp"
#include "support/observation.hpp"
#include "support/paths.hpp"
#include "system/key/audit_harmless.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include <fnmatch.h>

namespace syclcache::test {
namespace {

namespace fs = std::filesystem;

struct Trace {
  /// Whether each path led to something.
  std::map<std::string, bool> files;
  std::set<std::string> variables;
};

/// Takes lines such as: 12 openat(AT_FDCWD</work>, "name", O_RDONLY) = -1 ENOENT
Trace parse_trace(const std::string& text, const std::string& working_folder) {
  constexpr std::string_view variable_mark = "/variable/";
  Trace trace;
  std::set<std::string> linkers;
  std::map<std::string, std::string> unfinished;
  for (std::string line : split(text, "\n")) {
    const std::string process = line.substr(0, line.find(' '));
    if (line.ends_with("<unfinished ...>")) {
      unfinished[process] = line;
      continue;
    }
    if (line.find("<... ") != std::string::npos) {
      line.insert(0, unfinished[process]);
    }
    const std::size_t start = line.find('"');
    std::string path = line.substr(start + 1, line.find('"', start + 1) - start - 1);
    if (start == std::string::npos || path.empty() || linkers.contains(process)) {
      continue;
    }
    if (path.starts_with(variable_mark)) {
      trace.variables.insert(path.substr(variable_mark.size()));
      continue;
    }
    if (line.find(" execve(") != std::string::npos && path.ends_with("/ld")) {
      linkers.insert(process);
    }
    if (const std::size_t folder = line.find('<'); !path.starts_with('/')) {
      path.insert(0, (folder < start ? line.substr(folder + 1, line.find('>') - folder - 1)
                                     : working_folder) +
                         '/');
    }
    trace.files[path] |= line.find(" = -1 ENOENT") == std::string::npos;
  }
  return trace;
}

bool is_harmless(std::span<const Harmless> list, const std::string& audit,
                 const std::vector<std::string>& spellings) {
  return std::ranges::any_of(list, [&](const Harmless& item) {
    return audit.find(item.only_for) != std::string::npos &&
           std::ranges::any_of(split(item.patterns, " "), [&](const std::string& pattern) {
             return std::ranges::any_of(spellings, [&](const std::string& spelling) {
               return ::fnmatch(pattern.c_str(), spelling.c_str(), 0) == 0;
             });
           });
  });
}

/// Gives a file other content, and another build id if it has one, and leaves it usable.
void alter(const std::string& path, const std::string& more_text) {
  const std::string start = [&] {
    std::string bytes(1 << 16, '\0');
    std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
    return bytes;
  }();
  const bool is_library = start.starts_with("\177ELF") && !path.ends_with(".o");
  const std::string id = is_library ? os::read_library(path).build_id : "";
  std::string id_bytes;
  for (std::size_t digit = 0; digit < id.size(); digit += 2) {
    id_bytes += static_cast<char>(std::stoi(id.substr(digit, 2), nullptr, 16));
  }
  if (!id.empty()) {
    flip_byte(path,
              (start.find(id_bytes) != std::string::npos ? start : read_file(path)).find(id_bytes));
    return;
  }
  const bool is_binary = start.starts_with("\177ELF") || start.starts_with("BC");
  std::ofstream(path, std::ios::app | std::ios::binary)
      << (is_binary ? std::string(4, '\0') : more_text);
}

/// One compiler with one kind of input.
class Audit {
public:
  Audit(std::string name, Stack stack, DriverFamily family)
      : name_(std::move(name)), stack_(std::move(stack)), family_(family) {}
  Audit(const Audit&) = delete;
  Audit& operator=(const Audit&) = delete;
  virtual ~Audit() = default;

  Cache cache;

  /// OpenCL C that has the compiler find a header, find a second through a macro, and look
  /// everywhere for a third.
  std::string write_source() const {
    cache.scratch.write("headers/found.h", "#define VALUE 1\n");
    cache.scratch.write("headers/computed.h", "#define OTHER 2\n");
    cache.scratch.folder("include");
    return cache.scratch.write("input.cl", "#include \"found.h\"\n"
                                           "#define TEXT(x) #x\n#include TEXT(computed.h)\n"
                                           "#if __has_include(\"absent.h\")\n#endif\n"
                                           "kernel void compute(global float* out) {\n"
                                           "  out[get_global_id(0)] = sin(out[0]) + VALUE;\n}\n");
  }

  /// `compiler` is the command to trace. `known` are parts of names that the trace must show to be
  /// in the key, or it has missed the compiler.
  void run(const Arguments& compiler, const Arguments& known) {
    INFO(name_);
    const Trace trace = trace_of(compiler);
    fill_cache();
    REQUIRE(is_served(stack_));
    std::string in_key;
    for (const std::string& variable : trace.variables) {
      if (is_in_key(variable)) {
        in_key += variable + ' ';
      } else if (!is_harmless(harmless_variables, name_, spellings_of(variable))) {
        FAIL_CHECK("the variable " << variable << " is read, and is not in the key");
      }
    }
    for (const auto& [path, exists] : files_to_judge(trace, compiler)) {
      if (is_in_key(path, exists, trace)) {
        in_key += path + ' ';
      } else {
        FAIL_CHECK(path << (exists ? " is read" : " is looked for") << ", and is not in the key");
      }
    }
    // The misses were not for some other reason.
    CHECK(is_served(stack_.with({"--dev-bind", "/dev", "/dev"})));
    for (const std::string& item : known) {
      CAPTURE(item);
      CHECK(in_key.find(item) != std::string::npos);
    }
  }

protected:
  virtual void fill_cache() = 0;
  /// Throws unless the answer is clearly yes or no.
  virtual bool is_served(const Stack& stack) = 0;

  virtual bool is_in_key(const std::string& variable) const {
    const CodeSettings settings =
        code_settings(family_, {{variable, "1"}, {"NEOReadDebugKeys", "1"}}, {});
    return settings.needs_real_build == variable || value_of(settings.values, variable) == "1";
  }

  const Stack& stack() const { return stack_; }

private:
  os::Command command(const Stack& stack, Arguments arguments) const {
    os::Command plain = clean_command(cache.scratch, std::move(arguments));
    plain.environment.insert(cache.variables.begin(), cache.variables.end());
    return stack.wrap(std::move(plain));
  }

  Trace trace_of(const Arguments& compiler) const {
    // A stack may have a /usr of its own.
    Arguments tracer =
        strace({"-f", "--seccomp-bpf", "-qq", "-y", "-e", "trace=%file", "-o", tools_ / "trace",
                "-E", "LD_PRELOAD=" + test_program("audit/libvariable_tracer.so")});
    fs::copy_file(tracer.front(), tools_ / "strace");
    tracer.front() = tools_ / "strace";
    tracer.insert(tracer.end(), compiler.begin(), compiler.end());
    run_ok(command(stack_, tracer));
    return parse_trace(read_file(tools_ / "trace"), cache.scratch.path());
  }

  static std::vector<std::string> spellings_of(const std::string& variable) {
    std::vector<std::string> spellings = {variable};
    for (const std::string_view prefix : {"NEO_", "NEO_L0_", "NEO_OCL_", "NEO_OCLOC_"}) {
      if (variable.starts_with(prefix)) {
        spellings.push_back(variable.substr(prefix.size()));
      }
    }
    return spellings;
  }

  /// By their real paths, as the stack has them.
  std::map<std::string, bool> files_to_judge(const Trace& trace, const Arguments& compiler) const {
    const auto is_found_elsewhere = [&trace](const fs::path& library) {
      return library.filename().string().find(".so") != std::string::npos &&
             std::ranges::any_of(trace.files, [&](const auto& file) {
               return file.second && fs::path(file.first).filename() == library.filename();
             });
    };
    Arguments resolve = {"realpath", "--canonicalize-missing"};
    std::vector<bool> existence;
    for (const auto& [path, exists] : trace.files) {
      const bool is_programs =
          std::ranges::find(compiler, path) != compiler.end() || path.starts_with(paths::build_dir);
      if (!is_programs && (exists || !is_found_elsewhere(path)) &&
          !is_harmless(harmless_files, name_, {path, exists ? path : path + ":absent"})) {
        resolve.push_back(path);
        existence.push_back(exists);
      }
    }
    std::map<std::string, bool> files;
    const Arguments real_paths = split(run_ok(command(stack_, resolve)).output, "\n");
    for (std::size_t index = 0; index < real_paths.size(); ++index) {
      files[real_paths[index]] = existence.at(index);
    }
    // A folder counts through the files that are opened in it.
    Arguments find_folders = {"find"};
    for (const auto& [path, exists] : files) {
      find_folders.push_back(exists ? path : "/");
    }
    find_folders.insert(find_folders.end(), {"-maxdepth", "0", "-type", "d"});
    for (const std::string& folder : split(run_ok(command(stack_, find_folders)).output, "\n")) {
      files.erase(folder);
    }
    return files;
  }

  /// Text that is a setting to either of Intel's drivers, and that keeps a GPU simulated.
  std::string config_lines() const {
    std::string lines =
        "\nCL_CONFIG_CPU_RT_LOOP_UNROLL_FACTOR = 2\nForceLargeGrfCompilationMode = 0\n";
    os::Environment variables = stack_.wrap({.environment = cache.variables}).environment;
    for (const auto& [name, value] : variables) {
      lines += concat(name, " = ", value, '\n');
    }
    return lines;
  }

  bool is_in_key(const std::string& path, bool exists, const Trace& trace) {
    CAPTURE(path);
    const Scratch folder;
    const std::string altered = folder.write(fs::path(path).filename().string(), "");
    // What takes the place of an absent file is like the one that was used instead, if any.
    const auto namesake = std::ranges::find_if(trace.files, [&](const auto& file) {
      return file.second && fs::path(file.first).filename() == fs::path(path).filename();
    });
    if (exists || namesake != trace.files.end()) {
      run_ok(command(stack_, {"cp", "--preserve=mode", exists ? path : namesake->first, altered}));
    }
    alter(altered, config_lines());
    if (!exists && path.starts_with(cache.scratch.path())) {
      write_file(path, read_file(altered));
      const bool served = is_served(stack_);
      fs::remove(path);
      return !served;
    }
    Arguments mounts = exists ? Arguments() : make_room_for(path);
    mounts.insert(mounts.end(), {"--ro-bind", altered, path});
    return !is_served(stack_.with(mounts));
  }

  /// Mounts that make the nearest folder one of our own, so that the machine's stays as it is.
  static Arguments make_room_for(const std::string& path) {
    fs::path folder = fs::path(path).parent_path();
    while (!fs::exists(folder)) {
      folder = folder.parent_path();
    }
    Arguments mounts = {"--tmpfs", folder};
    if (folder.filename() != "include") {
      for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        mounts.insert(mounts.end(), {"--bind-try", entry.path(), entry.path()});
      }
    }
    return mounts;
  }

  std::string name_;
  Stack stack_;
  DriverFamily family_;
  Scratch tools_;
};

class DriverAudit final : public Audit {
public:
  using Audit::Audit;

  void run(Arguments program, const Arguments& known, const Arguments& only_when_traced = {}) {
    program_ = program;
    program.insert(program.end(), only_when_traced.begin(), only_when_traced.end());
    Audit::run(program, known);
  }

private:
  void fill_cache() override { cache.run_ok(stack(), program_); }

  bool is_served(const Stack& stack) override {
    os::Command command = cache.run_command(stack, program_);
    command.environment["SYCLCACHE_MODE"] = "require-hit";
    const os::ProcessResult result = test::run(command);
    if (result.errors.find("SYCLCACHE_MODE is require-hit") != std::string::npos) {
      return false;
    }
    return expect_success(result).succeeded();
  }

  Arguments program_;
};

class OclocAudit final : public Audit {
public:
  using Audit::Audit;

  Arguments input;

private:
  os::ProcessResult precompile(const Stack& stack, Arguments arguments) const {
    arguments.insert(arguments.end(), {"--json", "--target", "intel_gpu_pvc"});
    arguments.insert(arguments.end(), input.begin(), input.end());
    return test::run(stack.wrap(cache.command("precompile", arguments)));
  }

  void fill_cache() override { expect_success(precompile(stack(), {})); }

  bool is_served(const Stack& stack) override {
    const os::ProcessResult result = precompile(stack, {"--dry-run"});
    if (result.errors.find("error: cannot precompile") != std::string::npos) {
      return false;
    }
    INFO(result);
    return Json(result.output)["cached"].integer() > 0;
  }

  /// ocloc does not get to see those that are not in its key.
  bool is_in_key(const std::string& variable) const override {
    return variable.starts_with("IGC_") ? Audit::is_in_key(variable)
                                        : variable != "PWD" && is_code_variable(variable, {});
  }
};

struct Driver {
  const char* name;
  Stack (*stack)();
  DriverFamily family;
  /// Parts of the names of a library and a variable that its compiler is known to read.
  Arguments known;
  bool takes_spirv = true;
};

Stack old_gpu() {
  return Stack::debian12_gpu("pvc");
}

Stack current_gpu() {
  return Stack::sid_gpu("pvc");
}

void audit_opencl(const Driver& driver, const os::Environment& variables = {}) {
  for (const bool is_source : {true, false}) {
    for (const bool links : {false, true}) {
      if (!is_source && !driver.takes_spirv) {
        continue;
      }
      DriverAudit audit(
          concat(driver.name, is_source ? ", source" : ", SPIR-V", links ? ", link" : ""),
          driver.stack(), driver.family);
      audit.cache.variables = variables;
      Arguments known = driver.known;
      if (is_source) {
        known.insert(known.end(), {"found.h", "computed.h", "absent.h"});
      }
      // It is for its binary that PoCL runs its back end.
      audit.run({test_program("audit/audit_client"),
                 is_source ? audit.write_source() : test_program("add_seven.spv"), "options",
                 is_source ? "-I headers" : "", "link", links ? "yes" : ""},
                known, {"binary", "yes"});
    }
  }
}

} // namespace

// Each is tagged so because the tracer rewrites libc, which a sanitizer stands in front of.

TEST_CASE("all that Intel's CPU runtime reads is in the key", "[linkage]") {
  audit_opencl({"OpenCL on the CPU",
                Stack::intel_cpu,
                DriverFamily::IntelCpu,
                {"libcommon_clang", ".rtl", "cl.cfg", "OPENCL_PROGRAM_COMPILE_OPTIONS"}});
}

TEST_CASE("all that Debian 12's PoCL reads is in the key", "[linkage]") {
  audit_opencl({"PoCL 3",
                Stack::pocl,
                DriverFamily::Pocl,
                {"libLLVM", ".bc", "_kernel.h", "POCL_EXTRA_BUILD_FLAGS"},
                false});
}

TEST_CASE("all that the current PoCL reads is in the key", "[linkage]") {
  audit_opencl({"PoCL 7",
                Stack::current_pocl,
                DriverFamily::Pocl,
                {"libLLVM", ".bc", "POCL_WORK_GROUP_METHOD"}});
}

TEST_CASE("all that Debian 12's GPU driver reads on OpenCL is in the key", "[linkage]") {
  audit_opencl({"OpenCL on the old GPU",
                old_gpu,
                DriverFamily::IntelGpu,
                {"libigc", "libLLVM", "Options.txt", "IGC_", "UseBindlessMode"}});
}

TEST_CASE("all that the current GPU driver reads on OpenCL is in the key", "[linkage]") {
  const Arguments known = {"libigc", "neo.config", "IGC_", "UseBindlessMode"};
  audit_opencl({"OpenCL on the current GPU", current_gpu, DriverFamily::IntelGpu, known});
  audit_opencl({"LEO on the current GPU", current_gpu, DriverFamily::IntelGpu, known},
               {{"EnableLEO", "1"}});
}

TEST_CASE("all that the GPU drivers read on Level Zero is in the key", "[linkage]") {
  for (const auto& [name, stack] :
       {std::pair("old", &old_gpu), std::pair("current", &current_gpu)}) {
    for (const bool links : {false, true}) {
      DriverAudit audit(concat("Level Zero on the ", name, " GPU, SPIR-V", links ? ", link" : ""),
                        stack(), DriverFamily::IntelGpu);
      // The old driver makes no kernels for a simulated PVC on this API.
      audit.cache.variables["ProductFamilyOverride"] = stack == old_gpu ? "tgllp" : "pvc";
      Arguments program = {test_program("level_zero/ze_linked"), test_program("add_seven.spv")};
      if (links) {
        program = {program.front(), "--link", test_program("level_zero/importer.spv"),
                   test_program("level_zero/exporter.spv")};
      }
      audit.run(program, {"libigc", "libze_intel_gpu", "igdrcl.config", "IGC_"});
    }
  }
}

TEST_CASE("all that the GPU driver reads for OpenCL C on Level Zero is in the key", "[linkage]") {
  DriverAudit audit("Level Zero on the current GPU, source", current_gpu(), DriverFamily::IntelGpu);
  audit.run(
      {test_program("level_zero/ze_linked"), "--source", "--flags", "-I headers",
       audit.write_source()},
      {"libigc", "libigdfcl", "libopencl-clang", "found.h", "computed.h", "absent.h", "IGC_"});
}

TEST_CASE("all that ocloc reads is in the key", "[linkage]") {
  for (const auto& [name, stack] :
       {std::pair("old", &old_gpu), std::pair("current", &current_gpu)}) {
    for (const bool is_source : {true, false}) {
      OclocAudit audit(concat("ocloc for the ", name, is_source ? " GPU, source" : " GPU, SPIR-V"),
                       stack(), DriverFamily::IntelGpu);
      const std::string file = is_source ? audit.write_source() : test_program("add_seven.spv");
      Arguments ocloc = {"ocloc",    "compile",      "-device", "pvc",
                         "-out_dir", "ocloc-output", "-file",   file};
      if (is_source) {
        ocloc.insert(ocloc.end(), {"-options", "-I headers"});
        audit.input = {"--options", "-I headers"};
      } else {
        ocloc.emplace_back("-spirv_input");
      }
      audit.input.push_back(file);
      audit.run(ocloc, {"libigc", "IGC_", is_source ? "libopencl-clang" : "libigc"});
    }
  }
}

} // namespace syclcache::test
