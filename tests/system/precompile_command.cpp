// The verb itself: its work, its failures and its refusals.
#include "os/text.hpp"
#include "support/cache.hpp"
#include "support/catch.hpp"

#include <csignal>
#include <filesystem>
#include <list>

using namespace syclcache;
using namespace syclcache::test;

namespace {

const std::string debian_ocloc = "/usr/bin/ocloc";

std::string kernel_adding(int number) {
  return concat("kernel void compute(global uint* out) { out[0] += ", number, "; }\n");
}

/// A cache whose commands have a TMPDIR of their own, and a real ocloc behind a script that notes
/// its process id at each compilation.
struct Setup : Cache {
  std::string temporary = scratch.folder("temporary");
  std::string record = scratch.write("record", "");
  std::string ocloc = scratch / "ocloc";

  /// `fault` is shell code that runs in place of each compilation of SPIR-V.
  explicit Setup(const std::string& real = debian_ocloc, const std::string& fault = ":") {
    need_installed(real);
    variables = {{"TMPDIR", temporary}, {"RECORD", record}, {"REAL", real}};
    write_file(ocloc,
               concat("#!/bin/sh\n", "case $3 in */input.*) echo $$ >>\"$RECORD\";; esac\n",
                      "case $3 in */input.spv) ", fault, ";; esac\n", "exec \"$REAL\" \"$@\"\n"));
    std::filesystem::permissions(ocloc, std::filesystem::perms::owner_all);
  }

  os::Command precompile(Arguments arguments, const std::string& target = "intel_gpu_pvc") const {
    arguments.insert(arguments.begin(), {"--ocloc", ocloc, "--target", target});
    return command("precompile", arguments);
  }

  std::vector<std::string> compilations() const { return split(read_file(record), "\n"); }
  bool is_tidy() const { return std::filesystem::is_empty(temporary) && litter().empty(); }

  void check_refused(const os::Command& refused, const std::string& message) const {
    const os::ProcessResult result = run(refused);
    CAPTURE(result);
    CHECK(result.status == 2);
    CHECK_THAT(result.errors, contains(message));
    CHECK(compilations().empty());
    CHECK(is_tidy());
  }
};

} // namespace

TEST_CASE("both APIs share a compilation where they can, and a second pass compiles nothing") {
  const Setup setup(sid_ocloc());
  const auto command =
      setup.precompile({"--json", test_program("add_seven.spv")}, "intel_gpu_pvc,dg2-g10,12.60.7");
  const Json first(run_ok(command).output);
  CHECK(first["compiled"].integer() == 4);
  CHECK(setup.compilations().size() == 3);
  CHECK(setup.entries().size() == 4);
  CHECK(setup.stats().builds == 3);
  for (const Json& entry : first["entries"].items()) {
    CHECK_THAT(setup.cli("show", {entry["key"].text()}).output,
               contains(entry["target"].text()) && contains(entry["api"].text()));
  }

  const Json second(run_ok(command).output);
  CHECK(second["cached"].integer() == 4);
  CHECK(second["compiled"].integer() == 0);
  CHECK(setup.compilations().size() == 3);
  CHECK(setup.is_tidy());
}

TEST_CASE("precompiles that run together compile each input once") {
  const Setup setup;
  const auto command = setup.precompile({"-j", "2", setup.scratch.write("a.cl", kernel_adding(1)),
                                         setup.scratch.write("b.cl", kernel_adding(2))});
  std::list<os::ChildProcess> children;
  for (int copy = 0; copy < 4; ++copy) {
    children.emplace_back(command);
  }
  for (os::ChildProcess& child : children) {
    expect_success(child.wait(patience));
  }
  CHECK(setup.compilations().size() == 2);
  CHECK(setup.is_tidy());
}

TEST_CASE("the largest input comes first, and files beside an input do not count") {
  const Setup setup;
  setup.scratch.write("small_options.txt", "-no-such-option");
  setup.scratch.write("small.cl", kernel_adding(1));
  setup.scratch.write("large.cl", kernel_adding(1000));
  const std::string output = run_ok(setup.precompile({"-j1", "small.cl", "large.cl"})).output;
  CHECK_THAT(output, contains("small.cl"));
  CHECK(output.find("large.cl") < output.find("small.cl"));
}

TEST_CASE("a compile error fails that input alone, with its log") {
  const Setup setup;
  const auto result =
      run(setup.precompile({setup.scratch.write("bad.cl", "kernel void k() { undeclared_name; }"),
                            setup.scratch.write("good.cl", kernel_adding(1))}));
  CAPTURE(result);
  CHECK(result.status == 1);
  CHECK_THAT(result.errors, contains("bad.cl") && contains("identifier 'undeclared_name'"));
  CHECK_THAT(result.errors, !contains("Command was"));
  CHECK(setup.entries().size() == 1);
  CHECK(setup.is_tidy());
}

TEST_CASE("a compiler that crashes, hangs or writes nothing fails that input alone") {
  const auto [fault, message] = GENERATE(table<std::string, std::string>(
      {{"kill -SEGV $$", "signal 11"}, {"exec sleep 600", "timeout"}, {"exit 0", "no binary"}}));
  const Setup setup(debian_ocloc, "echo last words >&2; " + fault);
  const std::string good = setup.scratch.write("good.cl", kernel_adding(1));
  // Cached beforehand, so that the short timeout cannot catch it on a busy machine.
  run_ok(setup.precompile({good}));

  const auto result =
      run(setup.precompile({"--json", "--timeout", message == "timeout" ? "2s" : "0",
                            test_program("add_seven.spv"), good}));
  CAPTURE(result);
  CHECK(result.status == 1);
  const Json report(result.output);
  CHECK(report["failed"].integer() == 2);
  CHECK(report["cached"].integer() == 1);
  CHECK_THAT(report["entries"].items().at(0)["error"].text(), contains(message));
  CHECK(report["entries"].items().at(0)["log"].text() == "last words\n");
  CHECK(setup.compilations().size() == 2);
  CHECK(setup.is_tidy());
}

TEST_CASE("a header that changes during the compilation leaves no entry") {
  const Setup setup;
  setup.scratch.write("n.h", "#define N 1\n");
  write_file(setup.ocloc, "#!/bin/sh\ncase $3 in */input.cl) echo '#define N 2' >n.h;; esac\n"
                          "exec \"$REAL\" \"$@\"\n");
  const auto result =
      run(setup.precompile({setup.scratch.write("k.cl", "#include \"n.h\"\n" + kernel_adding(1))}));
  CHECK(result.status == 1);
  CHECK_THAT(result.errors, contains("a header changed"));
  CHECK(setup.entries().empty());
}

TEST_CASE("empty build options equal none") {
  const Setup setup;
  const std::string file = setup.scratch.write("k.cl", kernel_adding(1));
  run_ok(setup.precompile({"--options", "", file}));
  run_ok(setup.precompile({"--options=", file}));
  run_ok(setup.precompile({file}));
  CHECK(setup.compilations().size() == 1);
}

TEST_CASE("a result that is not stored is a failure") {
  Setup setup;
  setup.variables["SYCLCACHE_MAX_SIZE"] = "1K";
  const auto result = run(setup.precompile({test_program("add_seven.spv")}));
  CHECK(result.status == 1);
  CHECK_THAT(result.errors, contains("not stored") && contains("SYCLCACHE_MAX_SIZE"));
}

TEST_CASE("a signal leaves no child, scratch folder or lease") {
  const int signal = GENERATE(SIGINT, SIGTERM);
  const Setup setup(debian_ocloc, "exec sleep 600");
  // A shell's background job starts with SIGINT ignored, and would pass that on.
  os::ChildProcess child(
      launched_by({"env", "--default-signal"},
                  setup.precompile({"-j2", test_program("add_seven.spv")}, "pvc,acm_g10,tgllp")));
  wait_until([&] { return setup.compilations().size() == 2; });

  ::kill(child.id(), signal);
  CHECK(child.wait(patience).signal == signal);
  CHECK(setup.compilations().size() == 2);
  for (const std::string& id : setup.compilations()) {
    CHECK_FALSE(exists("/proc/" + id));
  }
  CHECK(setup.is_tidy());
}

TEST_CASE("an unusable input is refused before any work") {
  const Setup setup;
  const std::string good = test_program("add_seven.spv");
  const auto check = [&](const std::string& path, const std::string& message) {
    setup.check_refused(setup.precompile({good, path}), message);
  };
  const Scratch& scratch = setup.scratch;
  check("absent.spv", "no such file");
  check(scratch.folder("folder.spv"), "folder.spv");
  check(scratch.write("empty.cl", ""), "is empty");
  check(scratch.write("text.spv", kernel_adding(1)), "is not SPIR-V");
  check(scratch.write("short.spv", read_file(good).substr(0, 50)), "cut short");
  check(scratch.write("include.cl", "#include NAME\n"), "computed");
  scratch.write("macro.h", "#ifdef cl_khr_gl_sharing\n#endif\n");
  check(scratch.write("header.cl", "#include \"macro.h\"\n"), "cl_khr_gl_");
  check(scratch.write("clock.cl", "constant char built[] = __TIME__;\n"), "__TIME__");
  check(scratch.write("nul.cl", kernel_adding(1) + '\0' + "more"), "NUL");
  check(scratch.write("macro.cl", "#ifdef cl_intel_bfloat16_conversions\n#endif\n"), "disagree");
  check("escape\x1b[2J.spv", "escape\\x1b[2J.spv");
}

TEST_CASE("wrong usage is refused before any work") {
  const Setup setup;
  const std::string file = test_program("add_constant.spv");
  const auto check = [&](Arguments arguments, const std::string& message) {
    arguments.push_back(file);
    setup.check_refused(setup.precompile(arguments), message);
  };
  check({"--target", "intel_gpu_pcv"}, "Did you mean 'intel_gpu_pvc'?");
  check({"--target", "intel_gpu_bmg_g21"}, "cannot compile for intel_gpu_bmg_g21");
  check({"--api", "cuda"}, "level_zero");
  check({"--api", "level_zero", setup.scratch.write("k.cl", kernel_adding(1))}, "--api opencl");
  check({"--spec-constant", "1=6"}, "-spec_const");
  check({"--spec-constant", "1=six"}, "an integer of 32 bits");
  check({"--spec-constant", "2=6"}, "with the id 2");
  check({"--options", "-g", setup.scratch.write("g.cl", "#include \"../n.h\"\n")}, "debug");
  check({"--timeout", "soon"}, "soon");
  check({"-j", "0"}, "--jobs");
  setup.check_refused(setup.precompile({file}, ","), "--target");
}

TEST_CASE("settings under which nothing can be stored are refused before any work") {
  Setup setup;
  const auto [name, value, message] = GENERATE(table<std::string, std::string, std::string>(
      {{"SYCLCACHE_MODE", "off", "SYCLCACHE_MODE=on"},
       {"SYCLCACHE_MODE", "read-only", "SYCLCACHE_MODE=on"},
       {"IGC_ShaderDumpEnable", "1", "IGC_ShaderDumpEnable"},
       {"TMPDIR", "absent", "TMPDIR"}}));
  setup.variables[name] = value;
  setup.check_refused(setup.precompile({test_program("add_seven.spv")}), message);
}

TEST_CASE("a missing ocloc, or another program in its place, is explained") {
  Setup setup;
  setup.ocloc = GENERATE("./absent", "no-such-ocloc", "/bin/true");
  setup.check_refused(setup.precompile({test_program("add_seven.spv")}), "intel-ocloc");
}
