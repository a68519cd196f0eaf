// What goes wrong under the verb, and what it refuses.
#include "system/ocloc.hpp"

#include <csignal>
#include <fstream>

#include <fcntl.h>

namespace syclcache::test {
namespace {

/// Whether both pipes that end the process with its parent are set to send a signal.
bool is_followed(const std::string& id) {
  int armed = 0;
  std::error_code gone;
  for (const auto& file : std::filesystem::directory_iterator("/proc/" + id + "/fdinfo", gone)) {
    std::string word;
    unsigned flags = 0;
    std::ifstream(file.path()) >> word >> word >> word >> std::oct >> flags;
    armed += (flags & O_ASYNC) != 0 ? 1 : 0;
  }
  return armed == 2;
}

} // namespace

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
  const auto [fault, message] =
      GENERATE(table<std::string, std::string>({{"kill -SEGV $$", "signal 11"},
                                                {"exec sleep 600", "timeout"},
                                                {"exit 0", "no binary"},
                                                {"echo text >output.bin; exit 0", "no binary"}}));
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

TEST_CASE("an ocloc that is too old for a DPC++ program is explained") {
  const Setup setup;
  const auto result = run(setup.precompile({test_program("forms_lld")}));
  CHECK(result.status == 1);
  CHECK_THAT(result.errors, contains("crashed") && contains("a newer one with --ocloc"));
}

TEST_CASE("a header that changes during the compilation leaves no entry") {
  const Setup setup;
  setup.scratch.write("n.h", "#define N 1\n");
  write_file(setup.ocloc, "#!/bin/sh\ncase $* in */input.cl*) echo '#define N 2' >n.h;; esac\n"
                          "exec \"$REAL\" \"$@\"\n");
  const auto result =
      run(setup.precompile({setup.scratch.write("k.cl", "#include \"n.h\"\n" + kernel_adding(1))}));
  CHECK(result.status == 1);
  CHECK_THAT(result.errors, contains("a header changed"));
  CHECK(setup.entries().empty());
}

TEST_CASE("a result that is not stored is a failure") {
  Setup setup;
  setup.variables["SYCLCACHE_MAX_SIZE"] = "1K";
  const auto result = run(setup.precompile({test_program("add_seven.spv")}));
  CHECK(result.status == 1);
  CHECK_THAT(result.errors, contains("not stored") && contains("syclcache limit"));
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

TEST_CASE("a signal ends the wait for another process that compiles the same record") {
  const Cache records;
  Setup setup;
  const std::string source = setup.scratch.write("k.cl", kernel_adding(1));
  run_ok(setup.precompile({"--dir", records.root, source}));
  const os::Command refill = setup.precompile({"--from-cache", "--source-dir", records.root});

  write_file(setup.ocloc, "#!/bin/sh\ncase $* in */input.*) exec sleep 600;; esac\n"
                          "exec \"$REAL\" \"$@\"\n");
  const os::ChildProcess holder(refill);
  wait_until([&] { return !setup.litter().empty(); });

  os::Command waiting = refill;
  const std::string log = setup.scratch.write("log", "");
  waiting.environment.insert({{"SYCLCACHE_LOG", "debug"}, {"SYCLCACHE_LOG_FILE", log}});
  os::ChildProcess waiter(waiting);
  wait_until([&] { return read_file(log).find("waiting for") != std::string::npos; });
  ::kill(waiter.id(), SIGTERM);
  CHECK(waiter.wait(patience).signal == SIGTERM);
  CHECK_FALSE(holder.has_ended());
}

TEST_CASE("a timeout or a signal also ends what the compiler has started") {
  const int signal = GENERATE(0, SIGTERM, SIGKILL);
  // timeout(1) moves to a process group of its own.
  const std::string wrapper = GENERATE("", "exec timeout 600 ");
  CAPTURE(signal, wrapper);
  const Setup setup(debian_ocloc, wrapper + R"(sh -c 'sleep 600 & echo $! >>"$RECORD"; wait')");
  os::ChildProcess child(
      setup.precompile({"--timeout", signal != 0 ? "0" : "2s", test_program("add_seven.spv")}));
  wait_until([&] { return setup.compilations().size() == 2; });
  if (signal != 0) {
    // That group can be followed only once the compiler's start has returned.
    wait_until([&] { return wrapper.empty() || is_followed(setup.compilations().front()); });
    ::kill(child.id(), signal);
  }
  CHECK_FALSE(child.wait(patience).succeeded());

  // An orphan stays a zombie where the first process collects none, and then has no memory.
  const std::string memory_map = concat("/proc/", setup.compilations().back(), "/maps");
  wait_until([&] { return std::ifstream(memory_map).get() == EOF; });
  CHECK((signal == SIGKILL || setup.is_tidy()));
}

TEST_CASE("a parent that ignores SIGCHLD does not keep the compiler from being waited for") {
  const Setup setup;
  run_ok(launched_by({"env", "--ignore-signal=CHLD"},
                     setup.precompile({setup.scratch.write("k.cl", kernel_adding(1))})));
  CHECK(setup.entries().size() == 1);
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
  check(scratch.write("text.spv", kernel_adding(1)), "nor any other kind of file");
  check(scratch.write("short.spv", read_file(good).substr(0, 50)), "cut short");
  check(scratch.write("include.cl", "#include __FILE__\n"), "means by __FILE__");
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

  check({"--spec-constant", "1=six"}, "an integer of 32 bits");
  check({"--spec-constant", "2=6"}, "with the id 2");
  check({"--options", "-g", setup.scratch.write("g.cl", "#include \"../n.h\"\n")}, "debug");
  check({"--timeout", "soon"}, "soon");
  check({"-j", "0"}, "--jobs");
  for (const std::string shard : {"0/2", "3/2", "2", "1/x"}) {
    check({"--shard", shard}, "I from 1 to N");
  }
  check({"--source-dir", "other"}, "--from-cache");
  check({"--output", setup.scratch.write("taken", "")}, "--output");
  setup.check_refused(setup.precompile({"--any-driver", file}, "native"), "syclcache devices");
  setup.check_refused(setup.precompile({"--from-cache", "--options", "-w"}), "name an input");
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

} // namespace syclcache::test
