// Read-only stores behind the writable one, and the modes, through both hooks.
#include "store/layout.hpp"
#include "support/client.hpp"
#include "system/hook/level_zero.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace syclcache::test {
namespace {

/// The system calls of one command that name a file or a descriptor.
class Trace {
public:
  Trace(const Scratch& scratch, const os::Command& command) {
    const std::string log = scratch / "trace";
    run_ok(launched_by(strace({"-f", "-y", "-s0", "-o", log, "-e", "trace=%file,%desc", "-e",
                               "status=successful,failed"}),
                       command));
    lines_ = split(read_file(log), "\n");
  }

  /// The calls on anything in the folder, as in "open! open stat read close", where ! is a failure.
  std::string calls_in(const std::string& folder) const {
    std::vector<std::string> calls;
    for (const std::string& line : lines_) {
      const auto has = [&line](std::string_view text) { return line.find(text) != line.npos; };
      if (has(folder) && !has("execve(")) {
        const bool only_reads = has("openat(") && has("O_RDONLY") && !has("O_CREAT");
        const std::string name = only_reads                                        ? "open"
                                 : has("stat(") || has("statat(") || has("statx(") ? "stat"
                                 : has("pread64(")                                 ? "read"
                                 : has("close(")                                   ? "close"
                                                                                   : line;
        calls.push_back(has("= -1 ") ? name + '!' : name);
      }
    }
    return join(calls, " ");
  }

private:
  std::vector<std::string> lines_;
};

struct Tiers {
  Stack stack = Stack::debian12_gpu("pvc");
  Cache site;
  Cache own;
  Arguments program = client({"--build-only", write_kernel(site.scratch, 1)});
  ListedEntry original;

  Tiers() {
    site.run_ok(stack, program);
    original = site.entries().at(0);
    own.variables["SYCLCACHE_READONLY_DIRS"] = site.root;
  }

  std::string verdict() const { return observe(own, stack, program).verdict(); }
  std::string own_path() const { return entry_path(own.root, *Digest::from_hex(original.key)); }
};

} // namespace

TEST_CASE_METHOD(Tiers, "read-only stores are asked in order, and see nothing but reads") {
  const std::string absent = site.scratch / "absent";
  const std::string later = site.scratch / "later";
  run_ok(clean_command(site.scratch, {"cp", "-a", site.root, later}));
  make_older(original.path, 7200);
  own.variables["SYCLCACHE_READONLY_DIRS"] = join(std::vector{absent, site.root, later}, ":");

  const Trace hit(own.scratch, own.run_command(stack, program));
  CHECK(hit.calls_in(absent) == "open!");
  // Two of these check the root, once in a process. An entry of over a page takes two reads.
  const std::string calls = hit.calls_in(site.root);
  CAPTURE(calls);
  CHECK((calls == "open stat stat stat read close" ||
         calls == "open stat stat stat read read close"));
  CHECK(hit.calls_in(later).empty());

  const Arguments other = client({"--build-only", write_kernel(own.scratch, 2)});
  const Trace miss(own.scratch, own.run_command(stack, other));
  for (const std::string& root : {absent, site.root, later}) {
    // The device's own key, and two precompiled ones.
    CHECK(miss.calls_in(root) == "open! open! open!");
  }
  CHECK(Trace(own.scratch, own.run_command(stack, other)).calls_in(site.root).empty());
  CHECK(own.stats().hits == 2);
  CHECK(own.entries().size() == 1);
}

TEST_CASE("a miss with no precompiled keys costs a read-only store one failed open") {
  const Cache site;
  Cache own;
  // After this the writable store has the digests of the compiler's files.
  own.run_ok(Stack::intel_cpu(), client({"--build-only", write_kernel(own.scratch, 2)}));
  own.variables["SYCLCACHE_READONLY_DIRS"] = site.root;
  site.scratch.folder("cache/v1");
  const auto command =
      own.run_command(Stack::intel_cpu(), client({"--build-only", write_kernel(own.scratch, 1)}));
  CHECK(Trace(own.scratch, command).calls_in(site.root) == "open!");
}

TEST_CASE_METHOD(Tiers, "a read-only store's bad entry is passed over and left alone") {
  own.variables["SYCLCACHE_COPY_HITS"] = "on";
  SECTION("it is damaged") {
    flip_byte(original.path, original.size / 2);
  }
  SECTION("everybody can write to the store") {
    REQUIRE(::chmod(site.root.c_str(), 0777) == 0);
  }
  const std::string before = read_file(original.path);
  CHECK(observe(own, stack, program).added.builds == 1);
  CHECK(read_file(original.path) == before);
  CHECK(verdict() == "hit");
}

TEST_CASE_METHOD(Tiers, "a hit is copied whole, and the copy answers from then on") {
  own.scratch.write("home/.config/syclcache/config.toml", "copy_hits = true\n");
  CHECK(verdict() == "hit");
  CHECK(read_file(own_path()) == read_file(original.path));
  CHECK(Trace(own.scratch, own.run_command(stack, program)).calls_in(site.root).empty());

  flip_byte(own_path(), original.size / 2);
  CHECK(observe(own, stack, program).added.hits == 1);
  CHECK(read_file(own_path()) == read_file(original.path));
  CHECK(own.stats().stores == 2);
  CHECK(own.stats().builds == 0);
}

TEST_CASE_METHOD(Tiers, "a copy that cannot be made costs no hit and leaves nothing") {
  own.variables["SYCLCACHE_COPY_HITS"] = "on";
  const auto check_hit_without_copy = [this] {
    CHECK(verdict() == "hit");
    CHECK(own.entries().empty());
    CHECK(own.litter().empty());
  };
  // In the recorded inputs, which a hit does not read.
  flip_byte(original.path, original.size - 1);
  check_hit_without_copy();
  flip_byte(original.path, original.size - 1);

  own.variables["SYCLCACHE_MAX_SIZE"] = "4K";
  check_hit_without_copy();
  own.variables.erase("SYCLCACHE_MAX_SIZE");

  own.variables["SYCLCACHE_MODE"] = "read-only";
  own.run_ok(stack, program);
  CHECK(own.entries().empty());

  own.variables["SYCLCACHE_MODE"] = "require-hit";
  own.root = own.scratch.write("file", "");
  CHECK(own.run_ok(stack, program).output == "built\n");
}

TEST_CASE_METHOD(Tiers, "a folder in an entry's place gives way, and loses nothing") {
  REQUIRE(::unlink(original.path.c_str()) == 0);
  write_file(original.path + "/notes", "precious");
  CHECK(observe(site, stack, program).added.stores == 1);
  CHECK(observe(site, stack, program).verdict() == "hit");
  CHECK_THAT(join(files_under(site.root), " "), contains(".aside.") && contains("/notes"));
}

TEST_CASE_METHOD(Tiers, "a hit through a shard that is a link dates nothing there") {
  own.variables.clear();
  own.scratch.folder("cache/v1");
  const auto shard_of_path = [](const std::string& path) {
    return path.substr(0, path.rfind('/'));
  };
  REQUIRE(::symlink(shard_of_path(original.path).c_str(), shard_of_path(own_path()).c_str()) == 0);
  make_older(original.path, 7200);
  const os::Time before = os::status_of(original.path)->modified;
  CHECK(verdict() == "hit");
  CHECK(os::status_of(original.path)->modified == before);
}

TEST_CASE("each mode does as it says through each hook") {
  const bool level_zero = GENERATE(false, true);
  CAPTURE(level_zero);
  Cache cache;
  const Stack stack = gpu_of(Driver::Debian12);
  const Arguments program = level_zero ? ze_client({test_program("add_seven.spv")})
                                       : client({"--build-only", write_kernel(cache.scratch, 1)});
  cache.variables["SYCLCACHE_LOG"] = "info";
  const auto in_mode = [&](const char* mode) {
    cache.variables["SYCLCACHE_MODE"] = mode;
    return cache.run_command(stack, program);
  };

  CHECK_THAT(run_ok(in_mode("read-only")).errors, contains("the mode is read-only"));
  CHECK_FALSE(exists(cache.root));

  const os::ProcessResult denied = run(in_mode("require-hit"));
  CHECK(denied.status == 1);
  CHECK_THAT(denied.output, contains("require-hit, and the cache has no usable entry"));
  CHECK(cache.stats().builds == 0);

  CHECK(observe(cache, in_mode("rebuild")).verdict() == "stored");
  const std::string path = cache.entries().at(0).path;
  const std::string first = read_file(path);
  CHECK(observe(cache, in_mode("rebuild")).verdict() == "stored");
  CHECK(read_file(path) != first);
  CHECK(observe(cache, in_mode("require-hit")).verdict() == "hit");

  make_older(path, 7200);
  const os::Time before = os::status_of(path)->modified;
  CHECK_THAT(run_ok(in_mode("read-only")).errors, contains("hit "));
  CHECK(os::status_of(path)->modified == before);
  CHECK(cache.stats().hits == 1);
}

} // namespace syclcache::test
