// Hosts that share a root through a file system which remembers too much and shares no locks.
#include "os/directory.hpp"
#include "store/lease.hpp"
#include "store/store.hpp"
#include "support/client.hpp"
#include "support/interception.hpp"
#include "support/skip.hpp"
#include "system/entries.hpp"

#include <array>
#include <csignal>
#include <future>
#include <list>

#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

namespace syclcache::test {
namespace {

using namespace std::chrono_literals;

/// One host's mount of a folder: see tests/programs/remote_view.cpp.
class View {
public:
  explicit View(const Cache& cache, const Arguments& flags = {}) {
    // In a namespace of our own, no mount outlives this process, however it ends.
    static const bool isolated = ::access("/dev/fuse", W_OK) == 0 && ::unshare(CLONE_NEWNS) == 0 &&
                                 ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
    if (!isolated) {
      skip("mounting needs /dev/fuse and root's rights");
    }
    const auto device = [this] { return os::status_of(mount_point_)->device; };
    const std::uint64_t unmounted = device();
    os::Command command =
        launched_by({test_program("remote_view"), cache.scratch.path(), mount_point_},
                    clean_command(scratch_, flags));
    command.ends_with_descendants = true;
    server_.emplace(command);
    wait_until([&] { return device() != unmounted || server_->has_ended(); });
    REQUIRE(device() != unmounted);
  }
  View(const View&) = delete;
  View& operator=(const View&) = delete;
  ~View() { ::umount2(mount_point_.c_str(), MNT_DETACH); }

  std::string root() const { return mount_point_ + "/cache"; }

private:
  Scratch scratch_;
  std::string mount_point_ = scratch_.folder("mount");
  std::optional<os::ChildProcess> server_;
};

struct Cluster {
  Stack stack = Stack::debian12_gpu("pvc");
  /// As the file server sees it.
  Cache cache;
  std::string log = cache.scratch.write("log", "");

  os::Command rank(const View& view, const Arguments& kernels) const {
    os::Command command = stack.wrap(launched_by({paths::cli, "run", "--dir", view.root(), "--",
                                                  test_program("opencl_client"), "--build-only"},
                                                 clean_command(cache.scratch, kernels)));
    command.environment.insert(cache.variables.begin(), cache.variables.end());
    command.environment.insert({{"SYCLCACHE_LOG", "debug"}, {"SYCLCACHE_LOG_FILE", log}});
    command.ends_with_descendants = true;
    return command;
  }

  /// Hosts that share no locks can lose each other's counts, so the log is the witness.
  std::ptrdiff_t logged(std::string_view words) const {
    return std::ranges::count_if(split(read_file(log), "\n"), [words](const std::string& line) {
      return line.find(words) != std::string::npos;
    });
  }

  /// What may tell why a rank has built.
  std::string unusual_lines() const {
    std::vector<std::string> lines = split(read_file(log), "\n");
    std::erase_if(lines, [](const std::string& line) {
      return std::ranges::any_of(
          std::array{": hit ", ": key ", ": waiting for "},
          [&](const char* usual) { return line.find(usual) != std::string::npos; });
    });
    return join(lines, "\n");
  }
};

Key numbered_key(int number) {
  return make_key({.image = Image::owning(ImageFormat::Source, concat(number))}, DeviceIdentity{});
}

void store_numbered(const Tree& tree, int number, std::uint64_t max_size) {
  const Key key = numbered_key(number);
  const std::string binary(100 + number % 7 * 3000, 'x');
  publish(tree, key.digest(), encode_entry(key, {}, binary, ""), Existing::Keep, max_size);
}

constexpr std::int64_t year = std::int64_t{365} * 86'400;

} // namespace

TEST_CASE_METHOD(Cluster, "64 ranks on two hosts build each image once") {
  const int signal = GENERATE(0, SIGKILL, SIGSTOP);
  CAPTURE(signal);
  const std::array<View, 2> views{View(cache), View(cache)};
  const Arguments kernels{write_kernel(cache.scratch, 1), write_kernel(cache.scratch, 2)};
  cache.variables["SYCLCACHE_LEASE_TAKEOVER"] = signal == SIGSTOP ? "5s" : "15s";

  std::optional<os::ChildProcess> builder;
  if (signal != 0) {
    builder.emplace(rank(views[0], kernels));
    wait_until([this] { return logged("miss ") == 1; });
    REQUIRE(::kill(builder->id(), SIGSTOP) == 0);
    REQUIRE(cache.entries().empty());
  }
  std::list<os::ChildProcess> ranks;
  while (ranks.size() < (builder ? 63U : 64U)) {
    ranks.emplace_back(rank(views[ranks.size() % 2], kernels));
  }
  if (builder) {
    wait_until([this] { return logged("waiting for") >= 8; });
    REQUIRE(::kill(builder->id(), signal) == 0);
  }
  for (os::ChildProcess& process : ranks) {
    CHECK(expect_success(process.wait(patience)).output == "built\nbuilt\n");
  }
  CAPTURE(unusual_lines());
  CHECK(logged("miss ") == (builder ? 3 : 2));
  CHECK(logged("hit ") == 2 * std::ssize(ranks) - 2);
  if (signal == SIGSTOP) {
    REQUIRE(::kill(builder->id(), SIGCONT) == 0);
    CHECK(expect_success(builder->wait(patience)).output == "built\nbuilt\n");
  }
  CHECK(cache.entries().size() == 2);
  CHECK(cache.litter().empty());
  CHECK(cache.cli("verify").status == 0);
}

TEST_CASE_METHOD(Cluster, "a host that cannot see the winner's entry uses its own result") {
  stack = Stack::intel_cpu();
  const View winner(cache);
  const View loser(cache, {"--hide-entries"});
  const Arguments kernels{write_kernel(cache.scratch, 1)};
  run_ok(rank(winner, kernels));
  const std::string path = cache.entries().at(0).path;
  const std::string first = read_file(path);

  os::Command command = rank(loser, kernels);
  std::erase(command.arguments, "--build-only");
  CHECK(run_ok(command).output == result_line(1));
  CHECK(logged("miss ") == 2);
  CHECK(logged("not stored") == 0);
  CHECK(read_file(path) == first);
  CHECK(cache.litter().empty());
}

TEST_CASE("a host that remembers a lease as empty still hears its heartbeat") {
  const Cache cache;
  const View view(cache);
  const Digest key = numbered_key(0).digest();
  const Tree here = Tree::open_or_create(cache.root);
  CreatedFile created = here.create_in_shard(shard_of(key), lease_name(key, 0));
  REQUIRE(os::status_of(entry_path(view.root(), key) + ".lease.0")->size == 0);
  const Lease held(here, std::move(created), key, 0, 1s);
  CHECK_FALSE(Lease::acquire(Tree::open_or_create(view.root()), key, {2s, 1500ms}));
}

TEST_CASE("a lease is taken though another host removes the empty shard at any step") {
  const Cache cache;
  const View view(cache);
  const Tree server = Tree::open_or_create(cache.root);
  const Tree tree = Tree::open_or_create(view.root());
  const bool exists_before = GENERATE(false, true);
  bool was_reached = true;
  for (int step = 0; was_reached; ++step) {
    CAPTURE(exists_before, step);
    const Digest key = numbered_key(step).digest();
    const std::string shard = concat(cache.root, "/v1/", shard_name(shard_of(key)));
    if (exists_before) {
      server.directory().create_directory(shard_name(shard_of(key)), 0755);
    }
    int calls = 0;
    const Interception interception([&](std::string_view) {
      if (calls++ == step) {
        ::rmdir(shard.c_str());
      }
      return 0;
    });
    CHECK(Lease::acquire(tree, key, {20s, 15s}));
    was_reached = calls > step;
  }
}

TEST_CASE("an entry that another host has removed is a plain miss") {
  const Cache cache;
  const View view(cache);
  const Key key = numbered_key(0);
  store_numbered(Tree::open_or_create(cache.root), 0, 0);
  const Store store(view.root(), StoreAccess::Writable);
  REQUIRE(store.find(key, true));
  cache.json("clear");
  CHECK_FALSE(store.find(key, true));
  store_numbered(Tree::open_or_create(view.root()), 0, 0);
  CHECK(store.find(key, true));
}

TEST_CASE("a wrong clock makes no live lease litter, and keeps no dead one") {
  const Cache cache;
  const View view(cache);
  const Tree tree = Tree::open_or_create(cache.root);
  const Tree remote = Tree::open_or_create(view.root());
  const Digest key = numbered_key(0).digest();
  const std::string path = entry_path(cache.root, key) + ".lease.";
  const auto lease = Lease::acquire(tree, key, {1h, 1h});
  for (const auto& [generation, age] : {std::pair{"1", year}, {"2", -year}, {"3", 7200}}) {
    write_file(path + generation, "0123456789abcdef 77 5\n");
    make_older(path + generation, age);
  }
  // The other host remembers this date.
  make_older(path + '0', 7200);
  const auto shard = remote.scan(shard_of(key));

  std::vector<std::string> litter = find_stale_files(*shard);
  std::ranges::sort(litter);
  CHECK(litter == std::vector{lease_name(key, 1), lease_name(key, 2), lease_name(key, 3)});

  // A program does not wait to find out, so it removes only what is far off.
  make_older(path + '0', 7200);
  os::refresh_name(shard->directory, lease_name(key, 0));
  remove_stale_files(*shard);
  CHECK(cache.litter().size() == 2);
  CHECK(exists(path + '0'));
}

TEST_CASE("an entry that is dated years ahead is not old, but is the first to be evicted") {
  const Cache cache;
  const Tree tree = Tree::open_or_create(cache.root);
  store_numbered(tree, 1, 0);
  const std::string ahead = entry_path(cache.root, numbered_key(1).digest());
  make_older(ahead, -2 * year);
  cache.json("prune", {"--older-than", "30d"});
  CHECK(exists(ahead));

  for (int number = 2; number < 40; ++number) {
    store_numbered(tree, number, 100'000);
  }
  CHECK_FALSE(exists(ahead));
}

TEST_CASE("writers on two hosts keep a root near its limit and leak no inodes") {
  const Cache cache;
  const std::array<View, 2> views{View(cache), View(cache)};
  constexpr std::uint64_t limit = 1'000'000;
  std::vector<std::future<void>> writers(8);
  for (int writer = 0; writer < 8; ++writer) {
    writers[writer] = std::async(std::launch::async, [&views, writer] {
      const Tree tree = Tree::open_or_create(views[writer % 2].root());
      for (int number = 1000 * writer; number < 1000 * writer + 100; ++number) {
        store_numbered(tree, number, limit);
      }
    });
  }
  for (std::future<void>& writer : writers) {
    writer.get();
  }
  const auto du = [&cache](const char* unit) {
    return std::stoull(run_ok(clean_command(cache.scratch, {"du", "-s", unit, cache.root})).output);
  };
  CHECK(du("-B1") <= limit * 12 / 10);
  CHECK(du("-B1") >= limit / 2);
  CHECK(cache.litter().empty());
  // An entry and its shard at most, and the root's own files.
  CHECK(du("--inodes") <= 2 * cache.entries().size() + 8);
  CHECK(cache.cli("verify").status == 0);
}

} // namespace syclcache::test
