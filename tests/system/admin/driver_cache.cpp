#include "os/bytes.hpp"
#include "support/client.hpp"
#include "system/entries.hpp"

#include <fcntl.h>
#include <filesystem>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace syclcache::test {
namespace {

constexpr std::int64_t day = 86400;

struct stat status_of(const std::string& path) {
  struct stat status{};
  REQUIRE(::lstat(path.c_str(), &status) == 0);
  return status;
}

void make_unused_for(const std::string& path, std::int64_t seconds) {
  const timespec times[] = {{::time(nullptr) - seconds, 0}, {0, UTIME_OMIT}};
  REQUIRE(::utimensat(AT_FDCWD, path.c_str(), times, 0) == 0);
}

/// What verify takes for a whole item, where a test needs no driver.
std::string plain_item(std::size_t size = 100) {
  return "CTNI" + std::string(size - 4, '\0');
}

std::string total_of(std::uint64_t bytes) {
  return std::string(bytes_of(bytes));
}

/// The driver's cache, at the root that commands get with --dir.
struct DriverCache : Cache {
  DriverCache() { scratch.folder("cache"); }

  /// A program, without syclcache, that builds a kernel for each value.
  os::Command building(const std::vector<int>& values, const std::string& product = "pvc") const {
    Arguments arguments = {"--build-only"};
    for (const int value : values) {
      arguments.push_back(write_kernel(scratch, value));
    }
    os::Command command = clean_command(scratch, client(arguments));
    command.environment["NEO_CACHE_PERSISTENT"] = "1";
    command.environment["NEO_CACHE_DIR"] = root;
    command.environment["NEO_CACHE_STATS"] = "1";
    return Stack::sid_gpu(product).wrap(command);
  }

  std::vector<std::string> items() const {
    std::vector<std::string> paths;
    for (const std::string& name : files_under(root)) {
      if (name.ends_with("_cache")) {
        paths.push_back(concat(root, '/', name));
      }
    }
    return paths;
  }

  bool total_is_right() const {
    std::uint64_t sum = 0;
    for (const std::string& path : items()) {
      sum += status_of(path).st_size;
    }
    return read_file(root + "/config.file") == total_of(sum);
  }

  /// By the driver's own count.
  std::uint64_t hits() const {
    return ByteReader(read_file(root + "/stats")).read<std::uint64_t>();
  }
};

Arguments texts_of(const Json& list, const std::string& member) {
  Arguments texts;
  for (const Json& item : list.items()) {
    texts.push_back(item[member].text());
  }
  return texts;
}

/// What the command prints to a terminal, on both streams.
std::string on_terminal(const Cache& cache, const std::string& line) {
  need_installed("/usr/bin/script");
  os::Command command = clean_command(cache.scratch, {"script", "-qec", line, "/dev/null"});
  command.environment["CLI"] = paths::cli;
  command.environment["ROOT"] = cache.root;
  return run(command).output;
}

} // namespace

TEST_CASE("A tree that the driver wrote is listed and pruned, and the driver goes on using it") {
  const DriverCache cache;
  run_ok(cache.building({1}));
  const std::string old_item = cache.items().at(0);
  run_ok(cache.building({2}, "bmg"));
  make_unused_for(old_item, 10 * day);
  const auto accessed = status_of(old_item).st_atime;

  const Json list = cache.json("list");
  CHECK(list["layout"].text() == "driver");
  CHECK(texts_of(list["entries"], "target") == Arguments{"intel_gpu_bmg_g21", "intel_gpu_pvc"});
  const Json entry = list["entries"].items().at(1);
  CHECK(entry["path"].text() == old_item);
  CHECK(entry["size"].integer() == status_of(old_item).st_size);
  CHECK(entry["last_used"].integer() == accessed);
  CHECK(entry["kernels"].dump() == R"(["compute"])");
  CHECK(entry["api"].text() == "opencl");
  CHECK(entry["build_seconds"].is_null());
  CHECK(texts_of(cache.json("list", {"--device", "PVC"})["entries"], "path") ==
        Arguments{old_item});
  const std::string digits = old_item.substr(old_item.rfind('/') + 1, 16);
  CHECK_THAT(cache.cli("show", {digits}).output, contains(old_item) && contains("12.60."));
  CHECK_THAT(expect_success(cache.cli("verify")).output,
             contains("2 entries: 0 damaged") && contains("no checksum"));
  CHECK(status_of(old_item).st_atime == accessed);

  CHECK(cache.json("prune", {"--older-than", "5d", "--dry-run"})["removed"].integer() == 1);
  CHECK(exists(old_item));
  CHECK(cache.json("prune", {"--older-than", "5d"})["freed"].integer() == entry["size"].integer());
  CHECK_FALSE(exists(old_item));
  CHECK(cache.total_is_right());

  run_ok(cache.building({2}, "bmg"));
  CHECK(cache.hits() == 1);
  CHECK(cache.json("clear")["removed"].integer() == 1);
  CHECK(cache.json("list")["layout"].text() == "driver");
  run_ok(cache.building({1}));
  CHECK(cache.items() == Arguments{old_item});
  CHECK(cache.total_is_right());
}

TEST_CASE("The driver's total stays right when its cache is pruned while it writes") {
  const DriverCache cache;
  run_ok(cache.building({0}));
  const std::string done = cache.scratch / "done";
  // Each prune sets the total anew, so a verify must look at it in between.
  os::Command pruning = clean_command(cache.scratch, {"sh", "-c", R"(until [ -e "$2" ]; do
                       "$0" prune --dir "$1" --max-size 8K && "$0" verify --dir "$1" || exit
                     done)",
                                                      paths::cli, cache.root, done});
  os::ChildProcess pruner(pruning);
  const auto results = run_together({cache.building({1, 2, 3, 4}), cache.building({5, 6, 7, 8})});
  write_file(done, "");
  CHECK_THAT(expect_success(pruner.wait()).output, contains("Removed 1 entry"));
  for (const os::ProcessResult& result : results) {
    expect_success(result);
  }
  CHECK(cache.total_is_right());
}

TEST_CASE("Damage in the driver's cache is reported and repaired") {
  const DriverCache cache;
  run_ok(cache.building({1, 2, 3, 4}));
  const Arguments items = cache.items();
  const std::string whole = read_file(items.at(0));
  write_file(items.at(0), whole.substr(0, whole.size() - 1));
  write_file(items.at(1), "");
  flip_byte(items.at(2), 0);
  const std::string abandoned = cache.scratch.write("cache/cl_cache.aB3xYz", whole.substr(0, 99));
  make_older(abandoned, day);
  const std::string in_use = cache.scratch.write("cache/cl_cache.Zz09aa", whole);

  const auto found = cache.cli("verify", {"--json"});
  CHECK(found.status == 1);
  const Json report(found.output);
  CHECK(texts_of(report["problems"], "kind") ==
        Arguments{"damaged", "damaged", "damaged", "wrong_total"});
  CHECK(report["problems"].items().at(3)["key"].is_null());
  CHECK(report["damaged"].integer() == 3);
  CHECK(report["litter"].integer() == 1);
  CHECK(cache.items() == items);

  CHECK(texts_of(cache.json("verify", {"--repair"})["problems"], "repair") ==
        Arguments{"removed", "removed", "removed", "mended"});
  CHECK(cache.items() == Arguments{items.at(3)});
  CHECK_FALSE(exists(abandoned));
  CHECK(exists(in_use));
  run_ok(cache.building({1, 2, 3, 4}));
  CHECK(cache.hits() == 1);
  CHECK(cache.items() == items);
  CHECK(cache.cli("verify").status == 0);
}

TEST_CASE("The flat cache of an old driver is read, and gets no config.file") {
  const DriverCache cache;
  os::Command command =
      clean_command(cache.scratch, client({"--build-only", write_kernel(cache.scratch, 1)}));
  command.environment["cl_cache_dir"] = cache.root;
  run_ok(Stack::debian12_gpu("dg2").wrap(command));
  CHECK(cache.json("list")["entries"].items().at(0)["kernels"].dump() == R"(["compute"])");
  CHECK(cache.cli("verify").status == 0);
  const std::string item = cache.items().at(0);
  write_file(item, read_file(item).substr(0, 200));
  CHECK(cache.json("verify", {"--repair"})["repaired"].integer() == 1);
  CHECK(files_under(cache.root).empty());
}

TEST_CASE("Nothing is removed while another process keeps the driver's lock") {
  const DriverCache cache;
  const std::string item = cache.scratch.write("cache/0123456789abcdef.l0_cache", plain_item());
  const auto total =
      os::File::open(cache.scratch.write("cache/config.file", total_of(100)), os::Links::Refuse);
  REQUIRE(::flock(total->descriptor(), LOCK_EX) == 0);
  CHECK(cache.json("list")["entries"].items().at(0)["api"].text() == "level_zero");
  const auto refused = cache.cli("clear");
  CHECK(refused.status == 1);
  CHECK_THAT(refused.errors, contains("config.file locked"));
  CHECK(exists(item));
}

TEST_CASE("Only the driver's own names are removed, and no link is followed") {
  const DriverCache cache;
  const std::string outside = cache.scratch.write("outside/b/ab23456789abcdef.cl_cache", "x");
  for (const char* name : {"notes.cl_cache", "0123456789ABCDEF.cl_cache", "cl_cache.backup",
                           "1/2/ff23456789abcdef.cl_cache", "1/1223456789abcdef.cl_cache"}) {
    make_older(cache.scratch.write(concat("cache/", name), "mine"), day);
  }
  REQUIRE(::symlink("../outside", (cache.root + "/a").c_str()) == 0);
  REQUIRE(::symlink(outside.c_str(), (cache.root + "/1111111111111111.cl_cache").c_str()) == 0);
  const std::string total = cache.scratch.write("cache/config.file", total_of(7));
  const Arguments kept = files_under(cache.root);
  cache.scratch.write("cache/0123456789abcdef.cl_cache", plain_item());
  cache.scratch.write("cache/0/1/0123456789abcdef.ocloc_cache", plain_item());
  if (::geteuid() == 0) {
    REQUIRE(::chown(total.c_str(), 12345, 12345) == 0);
  }
  const uid_t owner = status_of(total).st_uid;

  CHECK(cache.json("clear")["removed"].integer() == 2);
  CHECK(files_under(cache.root) == kept);
  CHECK_FALSE(exists(cache.root + "/0"));
  CHECK(exists(outside));
  CHECK(read_file(total) == total_of(0));
  CHECK(status_of(total).st_uid == owner);

  cache.scratch.write("cache/0123456789abcdef.cl_cache", plain_item());
  REQUIRE(::unlink(total.c_str()) == 0);
  REQUIRE(::symlink(outside.c_str(), total.c_str()) == 0);
  CHECK_THAT(cache.cli("clear").errors, contains("Move it away"));
  CHECK(read_file(outside) == "x");
}

TEST_CASE("An unrelated folder is never taken for a cache") {
  const Cache cache;
  const std::string config = cache.scratch.write("cache/config.file", "debug=1\n");
  CHECK(cache.json("clear")["layout"].text() == "syclcache");
  CHECK(cache.json("verify", {"--repair", "--layout", "driver"})["problems"].items().empty());
  CHECK(read_file(config) == "debug=1\n");
  write_file(config, total_of(5));
  cache.scratch.write("cache/report.txt", "");
  cache.json("clear");
  CHECK(read_file(config) == total_of(5));
}

TEST_CASE("Somebody's own cache_size.txt and folders named by a time are left alone") {
  const Cache cache;
  const std::string size_file = cache.scratch.write("cache/cache_size.txt", "measured: 12 GB");
  CHECK(cache.json("clear")["layout"].text() == "syclcache");
  write_file(size_file, "12");
  const std::string notes = cache.scratch.write("cache/notes", "");
  cache.json("clear");
  cache.json("verify", {"--repair", "--layout", "dpcpp"});
  CHECK(read_file(size_file) == "12");

  REQUIRE(::unlink(notes.c_str()) == 0);
  const std::string by_time = cache.scratch.folder("cache/20251225120000");
  const std::string by_hash = cache.scratch.folder("cache/6142509188972423790");
  CHECK(cache.json("clear")["layout"].text() == "dpcpp");
  CHECK(exists(by_time));
  CHECK_FALSE(exists(by_hash));
}

TEST_CASE("In a folder with two caches, ours is meant unless --layout says otherwise") {
  const Cache cache;
  const std::string item = cache.scratch.write("cache/0123456789abcdef.cl_cache", plain_item());
  REQUIRE(::chmod(cache.root.c_str(), 0700) == 0);
  CHECK(run_script(cache, R"("$0" clear)").status == 0);
  const auto ours = add_entry(cache);
  CHECK_THAT(cache.cli("clear").errors, contains("--layout driver"));
  CHECK_FALSE(exists(ours.path));
  CHECK(exists(item));
  CHECK(cache.json("clear", {"--layout", "driver"})["removed"].integer() == 1);
  CHECK(cache.cli("list", {"--layout", "neo"}).status == 2);
  CHECK(cache.cli("list", {"--layout", "driver", "--all"}).status == 2);
}

TEST_CASE("With --all, maintenance covers the default places, each with its own limit") {
  Cache cache;
  const auto ours = add_entry(cache, {.binary_size = 500});
  const auto [variable, value, folder] = GENERATE(table<std::string, std::string, std::string>(
      {{"NEO_CACHE_DIR", "neo", "neo"}, {"XDG_CACHE_HOME", "xdg", "xdg/neo_compiler_cache"}}));
  cache.variables[variable] = cache.scratch / value;
  const std::string big =
      cache.scratch.write(folder + "/0123456789abcdef.cl_cache", plain_item(9000));
  const std::string small =
      cache.scratch.write(folder + "/f123456789abcdef.cl_cache", plain_item());
  make_unused_for(big, day);

  cache.is_configured = true;
  const Json list = cache.json("list", {"--all", "--sort", "size"});
  CHECK(texts_of(list["entries"], "path") == Arguments{big, ours.path, small});
  CHECK(texts_of(list["caches"], "layout") == Arguments{"syclcache", "driver"});
  CHECK(cache.json("show", {"--all", "f123456789ab"})["path"].text() == small);
  CHECK(cache.json("verify", {"--all"})["checked"].integer() == 3);
  CHECK_THAT(cache.json("prune", {"--all", "--stale"}).dump(), contains("none counts as stale"));

  // The driver's default of 1 GiB may not be what its programs run with.
  std::filesystem::resize_file(
      cache.scratch.write(folder + "/a123456789abcdef.cl_cache", plain_item()), 2ULL << 30);
  const Json unlimited = cache.json("prune", {"--all"});
  CHECK(unlimited["removed"].integer() == 0);
  CHECK_THAT(unlimited.dump(), contains("NEO_CACHE_MAX_SIZE is not set here"));
  std::filesystem::remove(cache.scratch / (folder + "/a123456789abcdef.cl_cache"));

  cache.variables["NEO_CACHE_MAX_SIZE"] = "9k";
  CHECK_THAT(cache.cli("prune", {"--all"}).errors, contains("NEO_CACHE_MAX_SIZE"));
  cache.variables["NEO_CACHE_MAX_SIZE"] = "9100";
  CHECK(cache.json("prune", {"--all"})["removed"].integer() == 0);
  cache.variables["NEO_CACHE_MAX_SIZE"] = "100";
  REQUIRE(::chmod((cache.scratch / folder).c_str(), 02770) == 0);
  CHECK(cache.json("prune", {"--all"})["removed"].integer() == 0);
  REQUIRE(::chmod((cache.scratch / folder).c_str(), 0700) == 0);
  CHECK(cache.json("prune", {"--all"})["caches"].items().at(1)["removed"].integer() == 1);
  CHECK_FALSE(exists(big));

  // With --dir, nothing outside that folder is meant.
  cache.is_configured = false;
  CHECK(cache.json("clear", {"--all"})["removed"].integer() == 1);
  cache.is_configured = true;
  CHECK(cache.json("clear", {"--all"})["removed"].integer() == 1);
}

TEST_CASE("On a terminal, maintenance fits the width, colours damage and shows long work") {
  const Cache cache;
  for (int index = 0; index < 24; ++index) {
    add_entry(cache,
              {.kernel = concat(index, std::string(99, 'k')), .device = std::string(99, 'd')});
  }
  flip_byte(add_entry(cache).path, 0);
  for (const char* verb : {"list --all", "verify --all"}) {
    const std::string line = concat(R"("$CLI" --dir "$ROOT" 2>&- )", verb);
    CHECK_THAT(on_terminal(cache, line), contains("\033[31m"));
    CHECK_THAT(on_terminal(cache, "NO_COLOR=1 " + line), contains("damaged") && !contains("\033"));
  }
  for (const std::string& row :
       split(on_terminal(cache, R"(NO_COLOR=1 COLUMNS=80 "$CLI" --dir "$ROOT" list --all)"),
             "\r\n")) {
    CHECK(row.size() <= 80);
  }
  CHECK(run_script(cache, R"(trap '' PIPE; "$0" verify --all | true)").errors.empty());

  const std::string slowly = join(strace({"-f", "-o", "/dev/null", "-e", "trace=pread64", "-e",
                                          "inject=pread64:delay_enter=100ms"}),
                                  " ") +
                             R"( "$CLI" --dir "$ROOT" )";
  CHECK_THAT(on_terminal(cache, slowly + "verify"), contains("checking ["));
  CHECK_THAT(on_terminal(cache, slowly + "prune --stale --dry-run"), contains("reading ["));
}

} // namespace syclcache::test
