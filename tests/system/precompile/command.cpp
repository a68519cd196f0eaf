// The verb's own work: sharing it out, skipping it and reporting it.
#include "system/ocloc.hpp"

#include <fstream>
#include <list>
#include <set>

namespace syclcache::test {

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

TEST_CASE("empty build options equal none") {
  const Setup setup;
  const std::string file = setup.scratch.write("k.cl", kernel_adding(1));
  run_ok(setup.precompile({"--options", "", file}));
  run_ok(setup.precompile({"--options=", file}));
  run_ok(setup.precompile({file}));
  CHECK(setup.compilations().size() == 1);
}

TEST_CASE("identical inputs make one entry, and each has its result") {
  const Setup setup;
  const std::string file = test_program("add_seven.spv");
  const std::string copy = setup.scratch.write("copy.spv", read_file(file));
  const Json report(run_ok(setup.precompile({"--json", "--api", "opencl", file, copy})).output);
  CHECK(setup.compilations().size() == 1);
  CHECK(report["compiled"].integer() == 1);
  CHECK(report["cached"].integer() == 1);
  CHECK(report["entries"].items().at(0)["input"].text() == file);
  CHECK(report["entries"].items().at(1)["input"].text() == copy);
  CHECK(setup.entries().size() == 1);
}

TEST_CASE("a folder's identical programs share their results, and its loose files are reported") {
  const Setup setup;
  const std::string program = read_file(test_program("forms_lld"));
  setup.scratch.write("site/a", program);
  setup.scratch.write("site/deep/b", program);
  setup.scratch.write("site/k.cl", kernel_adding(1));
  const Json report(
      run_ok(setup.precompile({"--json", "--dry-run", "--api", "opencl", "site"})).output);
  REQUIRE(report["entries"].items().size() == 1);
  CHECK(report["entries"].items()[0]["inputs"].items().at(1).text() == "site/deep/b");
  CHECK(report["omissions"].items().at(0)["input"].text() == "site/k.cl");
}

TEST_CASE("a table and a property file give the keys of the program that they are from") {
  const Setup setup;
  const std::string program = test_program("forms_lld");
  setup.json("inspect", {"--extract", "parts", program});
  const std::string parts = setup.scratch / "parts/0000";
  const std::string table = setup.scratch.write(
      "k.table", concat("[Code|Properties]\n", parts, ".spv|", parts, ".prop\n"));
  const auto entry_for = [&](Arguments arguments) {
    arguments.insert(arguments.end(), {"--json", "--dry-run", "--api", "level_zero"});
    return Json(run_ok(setup.precompile(arguments)).output)["entries"].items().at(0);
  };
  const std::string key = entry_for({program})["key"].text();
  for (const std::string& file : {table, parts + ".prop"}) {
    const Json entry = entry_for({file});
    CHECK(entry["key"].text() == key);
    CHECK_THAT(entry["guess"].text(), contains("default options"));
  }
  const Json told = entry_for({"--options", "-g", table});
  CHECK(told["key"].text() != key);
  CHECK(told["guess"].is_null());
  setup.check_refused(setup.precompile({"--options", "-g", program}), "applies to no input");
}

TEST_CASE("an empty cache to build from gets a warning, and a missing one is refused") {
  const Setup setup;
  CHECK_THAT(run_ok(setup.precompile({"--from-cache"})).errors, contains("no builds are recorded"));
  for (const std::string& source : {setup.scratch / "absent", setup.record}) {
    setup.check_refused(setup.precompile({"--from-cache", "--source-dir", source}), "--source-dir");
  }
}

TEST_CASE("a dry run tells pending from cached, and writes nothing") {
  const Setup setup;
  const std::string seven = test_program("add_seven.spv");
  const auto dry_run =
      setup.precompile({"--dry-run", "--output", "out", seven, test_program("add_constant.spv")});
  CHECK_THAT(run_ok(dry_run).output, contains("4 entries would be compiled, 0 already cached"));
  CHECK_FALSE(exists(setup.root));

  run_ok(setup.precompile({seven}));
  const std::string entry = setup.entries().at(0).path;
  make_older(entry, 100000);
  const auto last_used = std::filesystem::last_write_time(entry);
  CHECK_THAT(run_ok(dry_run).output, contains("cached    " + seven) && contains("pending   ") &&
                                         contains("2 entries would be compiled, 2 already cached"));
  CHECK(setup.compilations().size() == 1);
  CHECK(std::filesystem::last_write_time(entry) == last_used);
  CHECK_FALSE(exists(setup.scratch / "out"));
  CHECK(setup.is_tidy());
}

TEST_CASE("shards divide the work by size, whatever the paths and whatever is cached") {
  const Setup setup;
  Arguments files;
  Arguments moved;
  for (int index = 0; index < 7; ++index) {
    const std::string source = kernel_adding(index) + std::string(index == 3 ? 100000 : 0, ' ');
    files.push_back(setup.scratch.write(concat(index, ".cl"), source));
    moved.insert(moved.begin(), setup.scratch.write(concat("moved/", 9 - index, ".cl"), source));
  }
  const auto keys_of = [&](const std::string& shard, Arguments arguments) {
    arguments.insert(arguments.end(), {"--json", "--shard", shard});
    std::multiset<std::string> keys;
    for (const Json& entry : Json(run_ok(setup.precompile(arguments)).output)["entries"].items()) {
      keys.insert(entry["key"].text());
    }
    return keys;
  };

  std::multiset<std::string> all = keys_of("1/3", files);
  CHECK(setup.compilations().size() == 1);
  files.emplace_back("--dry-run");
  moved.emplace_back("--dry-run");
  CHECK(keys_of("1/3", moved) == all);
  for (const std::string shard : {"2/3", "3/3"}) {
    std::multiset<std::string> keys = keys_of(shard, files);
    CHECK(keys.size() == 3);
    CHECK(keys_of(shard, moved) == keys);
    all.merge(keys);
  }
  CHECK(all == keys_of("1/1", files));
  CHECK(keys_of("8/99999999999", files).empty());
}

TEST_CASE("by default, compilers that would not fit into memory together take turns") {
  const Setup setup(debian_ocloc,
                    "mkdir \"$RECORD.busy\" || exit 1; sleep 0.5; rmdir \"$RECORD.busy\"");
  const std::string memory = setup.scratch.write("meminfo", "MemAvailable: 300000 kB\n");
  run_ok(with_mounts({"--ro-bind", memory, "/proc/meminfo"},
                     setup.precompile({test_program("add_seven.spv")}, "pvc,dg1")));
  CHECK(setup.compilations().size() == 2);
}

TEST_CASE("a terminal gets a bar with the time left, and a file gets plain lines") {
  const Setup setup(debian_ocloc, "sleep 0.5");
  os::Command command = setup.precompile({"-j1", test_program("add_seven.spv")}, "pvc,dg1");
  os::Command on_terminal = command;
  std::string line;
  for (std::size_t index = 0; index < command.arguments.size(); ++index) {
    on_terminal.environment[concat("WORD", index)] = command.arguments[index];
    line += concat("\"$WORD", index, "\" ");
  }
  need_installed("/usr/bin/script");
  on_terminal.arguments = {"script", "--quiet", "--return", "--command", line, "/dev/null"};
  CHECK_THAT(run_ok(on_terminal).output, contains("\rcompiling [############------------] 1/2, ") &&
                                             contains(" left") && contains("\r\033[Ktook ") &&
                                             contains("\n4 entries compiled") &&
                                             !contains("add_seven"));

  const os::ProcessResult plain = run_ok(command);
  CHECK_THAT(plain.output, contains("add_seven.spv for intel_gpu_dg1") && !contains("\r"));
  CHECK(plain.errors.empty());
}

TEST_CASE("what ocloc cannot stand in for is reported, where it was not named itself") {
  const Setup setup;
  const Cache recorded;
  recorded.run_ok(Stack::debian12_gpu("dg1"),
                  {test_program("opencl_client"), "--build-only",
                   setup.scratch.write("k.cl", "// cl_khr_gl_sharing\n" + kernel_adding(1))});
  Arguments arguments = {"--from-cache", "--source-dir", recorded.root,
                         test_program("add_seven.spv")};
  CHECK_THAT(run_ok(setup.precompile(arguments)).output,
             contains("left out  ") && contains("cl_khr_gl_") && contains("2 entries compiled"));
  arguments.insert(arguments.end(), {"--json", "--api", "opencl"});
  const Json omission = Json(run_ok(setup.precompile(arguments)).output)["omissions"].items().at(0);
  CHECK(omission["kind"].text() == "unpredictable");
  CHECK(omission["target"].text() == "intel_gpu_pvc");
}

TEST_CASE("the output folder has binaries that the library registers for their target alone") {
  const Setup setup(sid_ocloc());
  const std::string api = GENERATE("opencl", "level_zero");
  const Arguments arguments = {"--json",   "--api", api,
                               "--output", "out",   test_program("add_seven.spv")};
  run_ok(setup.precompile(arguments, "acm_g10"));
  const Arguments written = files_under(setup.scratch / "out");
  std::filesystem::remove_all(setup.scratch / "out");
  const Json report(run_ok(setup.precompile(arguments, "acm_g10")).output);
  CHECK(report["cached"].integer() == 1);
  CHECK(files_under(setup.scratch / "out") == written);
  REQUIRE(written.size() == 2);
  const std::string binary = report["entries"].items().at(0)["output"].text();
  CHECK(binary == "out/" + written[0]);

  const auto fetch_on = [&](const std::string& product) {
    const Arguments client = {
        test_program("library/library_client"), api == "opencl" ? "opencl" : "level-zero",
        concat("image ", binary, " properties=out/", written[1]), "kernel compute"};
    return run_ok(Stack::sid_gpu(product).wrap(clean_command(setup.scratch, client))).output;
  };
  CHECK_THAT(read_file(setup.scratch / ("out/" + written[1])), contains("compile_target="));
  CHECK_THAT(fetch_on("dg2"), contains("> ready"));
  CHECK_THAT(fetch_on("pvc"), contains("it is for intel_gpu_acm_g10"));
}

} // namespace syclcache::test
