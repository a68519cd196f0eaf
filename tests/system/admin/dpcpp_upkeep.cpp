// Repairing and pruning DPC++'s cache, as real DPC++ writes and reads it with no syclcache in its
// process.
#include "support/answers.hpp"
#include "system/admin/dpcpp_cache.hpp"

#include <future>

namespace syclcache::test {
namespace {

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
struct Damage {
  std::string kind;
  /// Whether DPC++ has to build the kernel again.
  bool is_fatal;
  std::function<void(const std::string& folder)> apply;
};

const std::vector<Damage> damages = {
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

} // namespace

TEST_CASE("each damage to DPC++'s cache is reported and repaired, and DPC++ hits again") {
  const DpcppCache cache;
  const int count = static_cast<int>(damages.size());
  REQUIRE(cache.run_kernels(count) == concat("0 hits, ", count, " stores"));
  cache.check_is_sound();

  const std::vector<std::string> binaries = cache.files_ending("/0.bin");
  std::multiset<std::string> expected;
  int fatal = 0;
  for (std::size_t index = 0; index < damages.size(); ++index) {
    const std::string folder = fs::path(binaries.at(index)).remove_filename();
    damages[index].apply(folder);
    expected.insert(concat(damages[index].kind, ' ', folder));
    fatal += damages[index].is_fatal ? 1 : 0;
  }
  for (const std::string_view end : {"/cache_size.txt.lock", "/eviction_in_progress.lock",
                                     "_eviction_in_progress", "_eviction_in_progress.lock"}) {
    leave_stale(concat(cache.root, end));
    expected.insert(
        concat("stale_lock ", fs::path(concat(cache.root, end)).remove_filename().string()));
  }
  expected.insert(concat("wrong_total ", cache.root, '/'));

  const std::vector<std::string> damaged_files = files_under(cache.scratch.path());
  for (const bool repair : {false, true}) {
    CHECK(files_under(cache.scratch.path()) == damaged_files);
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

TEST_CASE("With --all, maintenance covers three caches that real programs wrote, and one folder "
          "needs --layout") {
  DpcppCache cache;
  cache.is_configured = true;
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

} // namespace syclcache::test
