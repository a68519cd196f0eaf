// DPC++'s persistent cache, as real DPC++ writes and reads it with no syclcache in its process.
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "support/answers.hpp"
#include "support/catch.hpp"
#include "support/observation.hpp"

#include <filesystem>
#include <future>
#include <set>

namespace syclcache::test {
namespace {

namespace fs = std::filesystem;
using Kinds = std::set<std::string>;

std::size_t occurrences(const std::string& text, std::string_view word) {
  std::size_t count = 0;
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    ++count;
  }
  return count;
}

struct DpcppCache : Cache {
  /// With eviction on, so that DPC++ keeps its size file.
  os::Command program(Arguments arguments, const Stack& stack = Stack::intel_cpu(),
                      os::Environment settings = {}) const {
    arguments[0] = test_program(arguments[0]);
    os::Command command = clean_command(scratch, arguments);
    command.environment.merge(settings);
    command.environment.insert({{"SYCL_CACHE_PERSISTENT", "1"},
                                {"SYCL_CACHE_DIR", root},
                                {"SYCL_CACHE_TRACE", "1"},
                                {"SYCL_CACHE_MAX_SIZE", "1000000000"}});
    return stack.wrap(command);
  }

  /// The program checks its kernels' results.
  std::string run_kernels(int count) const {
    const std::string trace = test::run_ok(program({"many_kernels", concat(count)})).errors;
    return concat(occurrences(trace, "using cached device binary"), " hits, ",
                  occurrences(trace, "device binary has been cached"), " stores");
  }

  std::vector<std::string> files_ending(std::string_view suffix) const {
    std::vector<std::string> paths;
    for (const std::string& name : files_under(root)) {
      if (name.ends_with(suffix)) {
        paths.push_back(concat(root, '/', name));
      }
    }
    return paths;
  }

  std::string item_bytes() const {
    std::uint64_t total = 0;
    for (const char* suffix : {".bin", ".src"}) {
      for (const std::string& path : files_ending(suffix)) {
        total += fs::file_size(path);
      }
    }
    return concat(total);
  }

  Kinds problems(Arguments arguments, int expected_status) const {
    arguments.emplace_back("--json");
    const os::ProcessResult result = cli("verify", arguments);
    CAPTURE(result);
    CHECK(result.status == expected_status);
    Kinds kinds;
    for (const Json& problem : Json(result.output)["problems"].items()) {
      kinds.insert(problem["kind"].text());
    }
    return kinds;
  }

  void check_is_sound() const {
    const Json report = json("verify");
    CHECK(report["problems"].dump() == "[]");
    CHECK(report["litter"].integer() == 0);
    CHECK(files_ending(".lock").empty());
  }
};

void leave_stale(const std::string& path) {
  write_file(path, "");
  make_older(path, 3600);
}

void copy_item(const std::string& from, const std::string& to) {
  for (const char* suffix : {".bin", ".src", "_access_time.txt"}) {
    fs::copy_file(from + suffix, to + suffix);
  }
}

void remove_item(const std::string& stem) {
  fs::remove(stem + ".bin");
  fs::remove(stem + ".src");
}

void overwrite(const std::string& path, std::size_t offset, std::string_view bytes) {
  write_file(path, read_file(path).replace(offset, bytes.size(), bytes));
}

/// Each is done to an item of its own, which is number 0 in `folder`.
struct Injury {
  std::string kind;
  /// Whether DPC++ has to build the kernel again.
  bool is_fatal;
  std::function<void(const std::string& folder)> inflict;
};

const std::vector<Injury> injuries = {
    {"gap", false,
     [](const std::string& folder) {
       copy_item(folder + "0", folder + "2");
       remove_item(folder + "0");
     }},
    {"duplicate", false, [](const std::string& folder) { copy_item(folder + "0", folder + "1"); }},
    {"stale_lock", false, [](const std::string& folder) { leave_stale(folder + "0.lock"); }},
    {"stale_lock", false,
     [](const std::string& folder) { leave_stale(folder + "0_access_time.txt.lock"); }},
    {"missing_time", false,
     [](const std::string& folder) { fs::remove(folder + "0_access_time.txt"); }},
    {"missing_half", true, [](const std::string& folder) { fs::remove(folder + "0.src"); }},
    {"missing_half", true, [](const std::string& folder) { fs::remove(folder + "0.bin"); }},
    {"damaged", true, [](const std::string& folder) { fs::resize_file(folder + "0.bin", 999); }},
    {"damaged", true, [](const std::string& folder) { overwrite(folder + "0.src", 6, "\x7f"); }},
    {"damaged", true, [](const std::string& folder) { overwrite(folder + "0.bin", 16, "junk"); }},
    {"damaged", true,
     [](const std::string& folder) {
       overwrite(folder + "0.bin", 80, std::string(fs::file_size(folder + "0.bin") - 80, '\0'));
     }},
    {"wrong_folder", true, [](const std::string& folder) { flip_byte(folder + "0.src", 10); }},
};

Arguments building_only(Arguments program) {
  program.insert(program.begin() + 1, "--build-only");
  return program;
}

std::string verdict_on(const Cache& cache, const Stack& stack, const std::string& device,
                       Arguments program) {
  program[0] = test_program(program[0]);
  const Cache selected{.root = cache.root, .variables = {{"ONEAPI_DEVICE_SELECTOR", device}}};
  return observe(selected, stack, program).verdict();
}

/// A plain launch, constants in a padded structure, and a link.
const std::vector<Arguments> moved_programs = {
    {"features", "global", "4"}, {"features", "constants", "7", "3"}, {"library_user"}};

} // namespace

TEST_CASE("each injury to DPC++'s cache is reported and repaired, and DPC++ hits again") {
  const DpcppCache cache;
  const int count = static_cast<int>(injuries.size());
  REQUIRE(cache.run_kernels(count) == concat("0 hits, ", count, " stores"));
  cache.check_is_sound();

  const std::vector<std::string> binaries = cache.files_ending("/0.bin");
  std::multiset<std::string> expected;
  int fatal = 0;
  for (std::size_t index = 0; index < injuries.size(); ++index) {
    const std::string folder = fs::path(binaries.at(index)).remove_filename();
    injuries[index].inflict(folder);
    expected.insert(concat(injuries[index].kind, ' ', folder));
    fatal += injuries[index].is_fatal ? 1 : 0;
  }
  for (const std::string_view end : {"/cache_size.txt.lock", "/eviction_in_progress.lock",
                                     "_eviction_in_progress", "_eviction_in_progress.lock"}) {
    leave_stale(concat(cache.root, end));
    expected.insert(
        concat("stale_lock ", fs::path(concat(cache.root, end)).remove_filename().string()));
  }
  expected.insert(concat("wrong_total ", cache.root, '/'));

  const std::vector<std::string> injured = files_under(cache.scratch.path());
  for (const bool repair : {false, true}) {
    CHECK(files_under(cache.scratch.path()) == injured);
    const os::ProcessResult result =
        cache.cli("verify", repair ? Arguments{"--json", "--repair"} : Arguments{"--json"});
    CAPTURE(result);
    CHECK(result.status == (repair ? 0 : 1));
    CHECK_THAT(result.output, contains("no checksum"));
    std::multiset<std::string> found;
    for (const Json& problem : Json(result.output)["problems"].items()) {
      found.insert(concat(problem["kind"].text(), ' ',
                          fs::path(problem["path"].text()).remove_filename().string()));
    }
    CHECK(found == expected);
  }
  cache.check_is_sound();
  CHECK(read_file(cache.root + "/cache_size.txt") == cache.item_bytes());

  CHECK(cache.run_kernels(count) == concat(count - fatal, " hits, ", fatal, " stores"));
  CHECK(cache.run_kernels(count) == concat(count, " hits, 0 stores"));
  CHECK(cache.files_ending(".bin") == binaries);
  cache.check_is_sound();
}

TEST_CASE("the copies that a cut binary makes DPC++ pile up become one that hits") {
  const DpcppCache cache;
  cache.run_kernels(1);
  fs::resize_file(cache.files_ending(".bin").at(0), 999);
  CHECK(cache.run_kernels(1) == "0 hits, 1 stores");
  CHECK(cache.run_kernels(1) == "0 hits, 1 stores");

  CHECK(cache.problems({"--repair"}, 0) == Kinds{"damaged", "duplicate", "wrong_total"});
  CHECK(cache.run_kernels(1) == "1 hits, 0 stores");
  CHECK(cache.files_ending(".bin").size() == 1);
}

TEST_CASE("what DPC++'s own eviction and recount leave is litter, and no problem") {
  const DpcppCache cache;
  cache.run_kernels(1);
  fs::remove(cache.root + "/cache_size.txt");
  cache.run_kernels(2);
  cache.check_is_sound();

  run_ok(cache.program({"many_kernels", "3"}, Stack::intel_cpu(),
                       {{"SYCL_CACHE_MAX_SIZE", cache.item_bytes()}}));
  REQUIRE(cache.files_ending(".bin").size() < cache.files_ending("_access_time.txt").size());
  CHECK(cache.json("verify")["litter"].integer() > 0);
  cache.json("verify", {"--repair"});
  cache.check_is_sound();
  CHECK(cache.files_ending(".bin").size() == cache.files_ending("_access_time.txt").size());

  cache.json("clear");
  CHECK(std::distance(fs::directory_iterator(cache.root), {}) == 1);
  CHECK(read_file(cache.root + "/cache_size.txt") == "0");
}

TEST_CASE("DPC++'s cache is pruned and repaired while programs use it") {
  const DpcppCache cache;
  constexpr int count = 6;
  cache.run_kernels(2);
  const std::vector<os::Command> programs(3, cache.program({"many_kernels", concat(count)}));
  auto runs = std::async(std::launch::async, [&] { return run_together(programs); });
  std::int64_t removed = 0;
  while (runs.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) {
    removed += cache.json("prune", {"--max-size", "16K"})["removed"].integer();
    // A write in progress must not be taken for damage.
    for (const Json& problem :
         Json(cache.cli("verify", {"--repair", "--json"}).output)["problems"].items()) {
      CHECK(problem["key"].is_null());
    }
  }
  for (const os::ProcessResult& result : runs.get()) {
    CHECK_THAT(expect_success(result).output, contains("kernels correct"));
  }
  CHECK(removed > 0);

  cache.json("verify", {"--repair"});
  cache.run_kernels(count);
  CHECK(cache.run_kernels(count) == concat(count, " hits, 0 stores"));
  CHECK(cache.files_ending(".bin").size() == count);
  cache.check_is_sound();
}

TEST_CASE("the items of every driver are sound and described") {
  const DpcppCache cache;
  const Arguments constants = {"features", "--build-only", "constants", "7", "3"};
  const os::Environment level_zero = {{"ONEAPI_DEVICE_SELECTOR", "level_zero:gpu"}};
  run_ok(cache.program(constants, Stack::sid_gpu("dg2"), level_zero));
  run_ok(cache.program({"forms_aot_pvc", "--build-only"}, Stack::sid_gpu("pvc")));
  run_ok(cache.program({"library_user"}));
  cache.check_is_sound();

  CHECK(cache.json("list", {"--kernel", "CallLibrary"})["entries"].items().size() == 1);
  CHECK(cache.json("list", {"--kernel", "Stir"})["entries"].items().size() == 1);
  const Json entry = cache.json("list", {"--api", "level_zero"})["entries"].items().at(0);
  CHECK(entry["kernels"].dump() == R"(["_ZTS12AddConstants"])");
  CHECK_THAT(entry["device"].text(), contains("Intel(R) Graphics"));
  CHECK_THAT(entry["target"].text(), contains("intel_gpu_acm_g1"));
  for (const char* filter : {"--target", "--device"}) {
    const std::vector<Json> found = cache.json("list", {filter, "PVC"})["entries"].items();
    REQUIRE(found.size() == 1);
    CHECK_THAT(found[0]["kernels"].dump(), contains("Stir"));
  }
  CHECK(field_of_key(cache, entry["key"].text(), "options") == "-ze-opt-level=2");
  CHECK_THAT(field_of_key(cache, entry["key"].text(), "constants"), contains("07000000"));

  const Cache fresh;
  const Json report =
      fresh.json("precompile", {"--ocloc", sid_ocloc(), "--target", "pvc", "--api", "opencl",
                                "--from-cache", "--source-dir", cache.root});
  CHECK(report["compiled"].integer() == 2);
  CHECK_THAT(report.dump(), contains("made from a native binary"));
  CHECK(verdict_on(fresh, Stack::sid_gpu("pvc"), "opencl:gpu", constants) == "hit");
}

TEST_CASE("With --all, maintenance covers three caches that real programs wrote, and one folder "
          "needs --layout") {
  DpcppCache cache;
  const std::string shared = cache.scratch.folder("shared");
  const std::string neo = GENERATE("shared", "neo");
  cache.variables = {{"SYCL_CACHE_DIR", shared}, {"NEO_CACHE_DIR", cache.scratch.folder(neo)}};
  os::Environment settings = cache.variables;
  settings["NEO_CACHE_PERSISTENT"] = "1";
  const Arguments program = {"features", "--build-only", "global", "4"};
  run_ok(cache.program(program, Stack::sid_gpu("pvc"), settings));
  cache.run_ok(Stack::intel_cpu(), {test_program("many_kernels"), "1"});
  const auto layouts = [&cache](Arguments filters) {
    filters.emplace_back("--all");
    Kinds found;
    for (const Json& entry : cache.json("list", filters)["entries"].items()) {
      found.insert(entry["layout"].text());
    }
    return found;
  };
  CHECK(layouts({"--target", "pvc"}) == Kinds{"dpcpp", "driver"});

  const Cache other{.root = shared};
  if (neo == "shared") {
    const os::ProcessResult refusal = other.cli("clear");
    CHECK(refusal.status == 2);
    CHECK_THAT(refusal.errors, contains("--layout dpcpp or --layout driver"));
  }
  for (const char* verb : {"stats", "explain"}) {
    CHECK_THAT(expect_success(other.cli(verb)).errors, contains("holds DPC++'s cache"));
  }
  CHECK(layouts({}) == Kinds{"dpcpp", "driver", "syclcache"});

  // DPC++'s first count takes in every file below its root, and so the driver's too.
  const Json report = cache.json("verify", {"--all", "--repair"});
  CHECK(report["damaged"].integer() == 0);
  CHECK(report["caches"].items().size() == 3);
  CHECK(cache.json("clear", {"--all"})["removed"].integer() == report["checked"].integer());
  CHECK(layouts({}).empty());
  run_ok(cache.program(program, Stack::sid_gpu("pvc"), settings));
  CHECK(layouts({}) == Kinds{"dpcpp", "driver"});
  CHECK(cache.cli("verify", {"--all"}).status == 0);
}

TEST_CASE("doctor names what in DPC++'s cache stops programs, and its remedy works") {
  const DpcppCache cache;
  cache.run_kernels(1);
  write_file(cache.root + "/cache_size.txt", "junk");
  CHECK_FALSE(run(cache.program({"many_kernels", "2"})).succeeded());
  leave_stale(cache.root + "_eviction_in_progress");

  Cache ours;
  ours.variables = {{"SYCL_CACHE_DIR", cache.root},
                    {"NEO_CACHE_PERSISTENT", "1"},
                    {"NEO_CACHE_DIR", ours.scratch / "absent"}};
  const os::Command doctor = Stack::intel_cpu().wrap(ours.command("doctor", {"--json"}));
  const Diagnosis before(doctor);
  CHECK_THAT(before.problems,
             contains("cache_size.txt: it holds no number") && contains("spin for ever"));
  CHECK_THAT(before.all, contains("off, because NEO_CACHE_DIR names"));
  cache.json("verify", {"--repair", "--layout", "dpcpp"});
  CHECK_THAT(Diagnosis(doctor).problems, !contains("dpcpp_cache"));
  run_ok(cache.program({"many_kernels", "3"}));
}

TEST_CASE("each format of Intel's GPU driver is sound at any size, and damaged if part is lost") {
  const std::string ocloc = "/usr/bin/ocloc";
  need_installed(ocloc);
  const DpcppCache cache;
  const std::string path =
      cache.root + "/ext_kernel_compiler/1111111111111111/2222222222222222/3333333333333333/0.bin";
  const auto store = [&path](const std::string& binary) {
    write_file(path, concat(bytes_of(std::uint64_t{1}), bytes_of(binary.size()), binary));
  };
  const std::string source = cache.scratch.write("k.cl", "kernel void one(global int* p) {}");
  const auto compiled = [&](Arguments arguments) {
    arguments.insert(arguments.begin(),
                     {ocloc, "-file", source, "-output", "binary", "-output_no_suffix", "-device"});
    run_ok(clean_command(cache.scratch, arguments));
    return read_file(cache.scratch / "binary");
  };
  const std::string zebin = compiled({"tgllp", "--format", "zebin"});
  const std::string large_zebin = zebin + std::string(1 << 20, '\0');
  for (const std::string& binary : {compiled({"tgllp"}), compiled({"tgllp,dg1"}), large_zebin}) {
    CAPTURE(binary.size());
    store(binary);
    cache.check_is_sound();
    CHECK(cache.json("list")["entries"].items().at(0)["kernels"].dump() == R"(["one"])");
    CHECK(cache.json("list", {"--target", "tgllp"})["entries"].items().size() ==
          (binary == large_zebin ? 1 : 0));
    store(binary.substr(0, 500));
    CHECK(cache.problems({}, 1) == Kinds{"damaged"});
  }
}

TEST_CASE("DPC++'s cache from a CPU gives first runs without a build, there and on PVC") {
  const DpcppCache old;
  for (const Arguments& program : moved_programs) {
    run_ok(old.program(program));
  }
  const std::vector<std::string> before = files_under(old.root);
  const Cache fresh;
  const Arguments source = {"--from-cache", "--source-dir", old.root, "--target"};

  SECTION("PVC") {
    Arguments arguments = source;
    arguments.insert(arguments.end(), {"pvc", "--ocloc", sid_ocloc()});
    fresh.json("precompile", arguments);
    for (const Arguments& program : moved_programs) {
      for (const char* device : {"opencl:gpu", "level_zero:gpu"}) {
        CAPTURE(program, device);
        CHECK(verdict_on(fresh, Stack::sid_gpu("pvc"), device, building_only(program)) == "hit");
      }
    }
  }
  SECTION("the CPU") {
    Arguments arguments = source;
    arguments.emplace_back("native");
    run_ok(Stack::intel_cpu().wrap(fresh.command("precompile", arguments)));
    for (const Arguments& program : moved_programs) {
      CAPTURE(program);
      CHECK(verdict_on(fresh, Stack::intel_cpu(), "opencl:cpu", program) == "hit");
    }
  }
  CHECK(files_under(old.root) == before);
}

} // namespace syclcache::test
