// Building ahead must harm neither the program nor anybody else on the machine.
#include "fixture.hpp"
#include "store/counters.hpp"
#include "support/random.hpp"

#include <algorithm>
#include <list>

namespace syclcache::test {
namespace {

using namespace std::chrono_literals;

/// Returns whether a worker is compiling under a lease.
bool has_working_lease(const Cache& cache) {
  return std::ranges::any_of(cache.litter(), [&cache](const std::string& name) {
    const std::string line =
        os::read_kernel_file(name.starts_with('/') ? name : cache.root + '/' + name);
    return line.find(" idle=") != std::string::npos && line.find(" idle=0") == std::string::npos;
  });
}

/// Starts a program whose second source takes a worker a second or two, and waits until one is at
/// it.
struct SlowGuess {
  SlowGuess() {
    program = cache.client_of(1, {"--build-only"});
    program.push_back(write_slow_kernel(cache.scratch, 2, 50));
    cache.record_profile(stack, program);
    write_file(cache.hold_file, "");
    child.emplace(cache.run_command(stack, program));
    wait_until([this] {
      // `stats` would wait for the profile, and the worker might finish meanwhile.
      return read_counters(Tree::open(cache.root).value())[Counter::Builds] == 1 &&
             has_working_lease(cache);
    });
  }

  AheadCache cache;
  Stack stack = Stack::debian12_gpu("tgllp");
  Arguments program;
  std::optional<os::ChildProcess> child;
};

} // namespace

TEST_CASE("a warm run starts no process, and a cold one sees nothing of the pool") {
  const AheadCache cache;
  const std::string trace = cache.scratch / "trace";
  const auto traced = [&](const Arguments& options) {
    Arguments program = strace(options);
    std::ranges::copy(cache.client_of(2, {"--build-only"}), std::back_inserter(program));
    cache.run_ok(Stack::debian12_gpu("tgllp"), program);
    return read_file(trace);
  };
  const std::string cold = traced({"-o", trace, "-e", "trace=clone,socket,socketpair"});
  CHECK_THAT(cold, contains("CLONE_VFORK") && !contains("SIGCHLD") && !contains("socket"));
  REQUIRE(cache.helpers_end_within(patience));
  CHECK_THAT(traced({"-o", trace, "-e", "trace=clone,memfd_create"}),
             !contains("CLONE_VFORK") && !contains("syclcache"));
}

TEST_CASE("workers have idle priority and nothing of the program's, and end with it") {
  SlowGuess guess;
  for (const Helper& helper : guess.cache.helpers()) {
    CHECK((!helper.is_worker || ::sched_getscheduler(helper.id) == SCHED_IDLE));
    CHECK(helper.file("oom_score_adj") == "1000\n");
    const auto output = os::status_of(concat("/proc/", guess.child->id(), "/fd/1"));
    std::error_code ignored;
    for (const auto& open :
         std::filesystem::directory_iterator(concat("/proc/", helper.id, "/fd"), ignored)) {
      const auto file = os::status_of(open.path());
      CHECK_FALSE((file && file->inode == output->inode && file->device == output->device));
    }
  }
  CHECK(guess.cache.helpers().size() >= 2);
  ::kill(guess.child->id(), SIGKILL);
  CHECK(guess.cache.helpers_end_within(2s));
  CHECK(guess.cache.litter().empty());
  CHECK(guess.cache.stats().built_ahead == 0);
}

TEST_CASE("a program waits for a worker that computes") {
  // Any other process may starve the worker for a moment, and the program is then right not to
  // wait.
  bool has_waited = false;
  for (int attempt = 0; attempt < 4 && !has_waited; ++attempt) {
    SlowGuess guess;
    std::filesystem::remove(guess.cache.hold_file);
    CHECK(guess.child->wait(patience).output == "built\nbuilt\n");
    has_waited = guess.cache.stats().builds == 1;
  }
  CHECK(has_waited);
}

TEST_CASE("a program does not wait for a worker that is stopped or dead") {
  const int signal = GENERATE(SIGSTOP, SIGKILL);
  const bool with_pool = GENERATE(false, true);
  CAPTURE(signal, with_pool);
  SlowGuess guess;
  const std::vector<Helper> helpers = guess.cache.helpers();
  const auto send_signals = [&] {
    for (const Helper& helper : helpers) {
      ::kill(helper.id, helper.is_worker || with_pool ? signal : 0);
    }
  };
  send_signals();
  std::filesystem::remove(guess.cache.hold_file);
  // The limit is less than the time after which a silent lease is taken over in any case.
  for (const os::Stopwatch watch; !guess.child->has_ended() && watch.elapsed() < 14s;) {
    // The pool lets a worker go on that it has paused itself.
    if (signal == SIGSTOP) {
      send_signals();
    }
    std::this_thread::sleep_for(20ms);
  }
  CHECK(guess.child->wait(0s).output == "built\nbuilt\n");
  for (const Helper& helper : helpers) {
    ::kill(helper.id, helper.is_worker ? 0 : SIGCONT);
  }
  CHECK(guess.cache.helpers_end_within(2s));
  CHECK(guess.cache.stats().builds == 2);
}

TEST_CASE("a program does not wait for a starved precompile either") {
  const AheadCache cache;
  const Stack stack = Stack::debian12_gpu("tgllp");
  const std::string source = write_slow_kernel(cache.scratch, 1, 30);
  const os::ChildProcess refill(stack.wrap(
      launched_by({"/usr/bin/nice"},
                  cache.command("precompile", {"--target", "native", "--api", "opencl", source}))));
  wait_until([&] { return has_working_lease(cache); });
  ::kill(cache.workers().at(0).id, SIGSTOP);
  os::ChildProcess child(cache.run_command(stack, client({"--build-only", source})));
  CHECK(child.wait(60s).output == "built\n");
}

TEST_CASE("no worker starts where there is no room for one, in silence") {
  AheadCache cache;
  Arguments program = cache.client_of(3, {"--build-only"});
  const Stack stack = Stack::debian12_gpu("tgllp");
  cache.record_profile(stack, program);
  std::list<os::ChildProcess> hogs;
  SECTION("one core") {
    program.insert(program.begin(), {"taskset", "--cpu-list", concat(::sched_getcpu())});
  }
  SECTION("the setting allows none") {
    cache.variables["SYCLCACHE_AHEAD"] = GENERATE("0", "off");
  }
  SECTION("every core is busy") {
    for (unsigned hog = 0; hog < 2 * std::thread::hardware_concurrency(); ++hog) {
      hogs.emplace_back(clean_command(cache.scratch, {"/usr/bin/sha256sum", "/dev/zero"}));
    }
  }
  write_file(cache.hold_file, "");
  os::ChildProcess child(cache.run_command(stack, program));
  wait_until([&] { return cache.stats().builds == 1; });
  for (const os::Stopwatch watch; watch.elapsed() < 500ms; std::this_thread::sleep_for(20ms)) {
    REQUIRE(cache.workers().empty());
  }
  CHECK(cache.helpers().size() == (cache.variables["SYCLCACHE_AHEAD"] == "off" ? 0 : 1));
  std::filesystem::remove(cache.hold_file);
  CHECK(expect_success(child.wait(patience)).errors.empty());
  CHECK(cache.stats().built_ahead == 0);
}

TEST_CASE("a program whose pool was killed starts another") {
  AheadCache cache;
  cache.variables["SYCLCACHE_AHEAD"] = "0";
  write_file(cache.hold_file, "");
  os::ChildProcess child(
      cache.run_command(Stack::debian12_gpu("tgllp"), cache.client_of(2, {"--build-only"})));
  wait_until([&] { return cache.stats().builds == 1; });
  ::kill(cache.helpers().at(0).id, SIGKILL);
  // This is how long a pool may be silent.
  std::this_thread::sleep_for(5100ms);
  std::filesystem::remove(cache.hold_file);
  expect_success(child.wait(patience));
  CHECK(cache.json("list", {"--profiles"})["profiles"].items().at(0)["builds"].integer() == 2);
}

TEST_CASE("the first process of a container gets a pool, and its profile is kept") {
  const AheadCache cache;
  os::Command command = cache.run_command(Stack::intel_cpu(), cache.client_of(2));
  command = with_mounts({"--unshare-pid", "--as-pid-1", "--proc", "/proc"}, command);
  CHECK(run_ok(command).output == results_up_to(2));
  CHECK(cache.json("list", {"--profiles"})["profiles"].items().at(0)["builds"].integer() == 2);
}

TEST_CASE("programs, workers and pools that are killed and stopped at random do no harm") {
  const AheadCache cache;
  constexpr int sources = 16;
  const Arguments program = cache.client_of(sources, {}, 3);
  cache.record_profile(Stack::intel_cpu(), program);
  Random random;
  std::int64_t signals = 0;
  for (int round = 0; round < (is_long_mode() ? 100 : 6); ++round) {
    std::list<os::ChildProcess> ranks;
    os::Command command = cache.run_command(Stack::intel_cpu(), program);
    command.environment["SYCLCACHE_LEASE_TAKEOVER"] = "1s";
    const os::ChildProcess& victim = ranks.emplace_back(command);
    const os::ChildProcess& survivor = ranks.emplace_back(command);
    for (const os::Stopwatch watch; !survivor.has_ended(); ++signals) {
      REQUIRE(watch.elapsed() < patience);
      std::this_thread::sleep_for(1ms * random.below(400));
      const std::vector<Helper> helpers = cache.helpers();
      const pid_t target =
          helpers.empty() || random.one_in(4) ? victim.id() : random.pick(helpers).id;
      ::kill(target, random.pick(std::array{SIGKILL, SIGSTOP, SIGSTOP, SIGCONT, SIGTERM}));
    }
    ::kill(victim.id(), SIGCONT);
    CHECK(ranks.back().wait().output == results_up_to(sources));
    CHECK(results_up_to(sources).starts_with(ranks.front().wait(patience).output));
    // Nothing can end a pool that somebody has stopped. A stopped worker is left as it is.
    for (const Helper& helper : cache.helpers()) {
      ::kill(helper.id, helper.is_worker ? 0 : SIGCONT);
    }
    REQUIRE(cache.helpers_end_within(3s));
    CHECK(cache.cli("verify").succeeded());
    CHECK(cache.run_ok(Stack::intel_cpu(), program).output == results_up_to(sources));
    for (const ListedEntry& entry : cache.entries()) {
      std::filesystem::remove(entry.path);
    }
  }
  CHECK(signals > 0);
  CHECK(cache.stats().built_ahead > 0);
}

} // namespace syclcache::test
