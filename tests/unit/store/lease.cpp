#include "store/lease.hpp"
#include "support/catch.hpp"
#include "support/interception.hpp"
#include "support/terminal.hpp"
#include "unit/forked.hpp"
#include "unit/scripted_builder.hpp"

#include <atomic>
#include <latch>
#include <thread>

#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

// Tests that each key is built once, also when the holder of its lease dies, stalls or is remote.
namespace syclcache::test {
namespace {

using namespace std::chrono_literals;

/// Returns how many of 16 threads, started together, build.
int builds_among_threads(const Settings& settings, const std::function<void()>& while_building,
                         bool succeeds = true) {
  constexpr int count = 16;
  Cache cache(settings);
  std::atomic<int> builds = 0;
  std::atomic<int> with_code = 0;
  std::latch start(count);
  {
    std::vector<std::jthread> threads(count);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        ScriptedBuilder builder;
        builder.succeeds = succeeds;
        builder.while_building = while_building;
        start.arrive_and_wait();
        cache.get_or_build(request_number(0), some_gpu(), builder);
        builds += builder.builds;
        with_code += builder.program == "machine code" ? 1 : 0;
      });
    }
  }
  CHECK(with_code == (succeeds ? count : 0));
  return builds;
}

void take_a_while() {
  std::this_thread::sleep_for(100ms);
}

std::string lease_path(const Settings& settings) {
  return entry_path(settings.dir, key_number(0).digest()) + ".lease.0";
}

} // namespace

TEST_CASE("threads that race build once") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  CHECK(builds_among_threads(settings, take_a_while) == 1);
  CHECK(counters_of(settings.dir)[Counter::Hits] == 15);
  CHECK(work_files_of(settings.dir).empty());
}

TEST_CASE("a build that outlasts the take-over time is kept by its heartbeat") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root", {{"lease_takeover", "1s"}});
  CHECK(builds_among_threads(settings, [] { std::this_thread::sleep_for(2500ms); }) == 1);
}

TEST_CASE("after a failed build those who waited build side by side") {
  const Scratch scratch;
  std::atomic<int> started = 0;
  std::atomic<int> running = 0;
  std::atomic<bool> overlapped = false;
  const auto build = [&] {
    overlapped = ++running > 1 || overlapped;
    std::this_thread::sleep_for(started++ == 0 ? 500ms : 200ms);
    --running;
  };
  CHECK(builds_among_threads(settings_for(scratch / "root"), build, false) == 16);
  CHECK(overlapped);
}

TEST_CASE("a silent holder on another host is replaced by one of those who wait") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root", {{"lease_takeover", "1s"}});
  ask(settings, 1);
  write_file(lease_path(settings), GENERATE("0123456789abcdef 77 5\n", "", "\xff junk"));
  CHECK(builds_among_threads(settings, take_a_while) == 1);
  CHECK(work_files_of(settings.dir).empty());
}

TEST_CASE("a live holder on another host is waited for, up to the limit") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root", {{"lease_wait", "300ms"}});
  ask(settings, 1);
  // Its lock does not show here, and its clock is a day behind.
  write_file(lease_path(settings), "0123456789abcdef 77 5\n");
  make_older(lease_path(settings), 86'400);
  ScriptedBuilder builder;
  builder.while_building = [&] { CHECK(work_files_of(settings.dir).size() == 1); };
  CHECK(ask(settings, builder) == Outcome::Built);
  CHECK(exists(lease_path(settings)));
}

TEST_CASE("an empty lease is stale only once no host can be about to write it") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  const Tree tree = Tree::open_or_create(settings.dir);
  const auto stale_files = [&] {
    return find_stale_files(*tree.scan(shard_of(key_number(0).digest())));
  };
  write_file(lease_path(settings), "");
  make_older(lease_path(settings), 5);
  CHECK(stale_files().empty());
  make_older(lease_path(settings), 60);
  CHECK(stale_files().size() == 1);
}

TEST_CASE("one failed read of a lease does not end the wait") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  const Tree tree = Tree::open_or_create(settings.dir);
  write_file(lease_path(settings), "0123456789abcdef 77 5\n");
  const int error = GENERATE(ESTALE, EIO);
  int reads = 0;
  const Interception interception(
      [&](std::string_view call) { return call == "read" && reads++ == 0 ? error : 0; });
  // Only a waiter that stays finds the holder silent, and takes over.
  CHECK(Lease::acquire(tree, key_number(0).digest(), {1h, 100ms}));
}

TEST_CASE("a pause of the whole job is not taken for the holder's silence") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  const Tree tree = Tree::open_or_create(settings.dir);
  write_file(lease_path(settings), "0123456789abcdef 77 5\n");
  // The attempt to create the lease and a first look come before the pause, and two looks after it.
  int opens = 0;
  const Interception interception([&](const Call& call) {
    if (call.name != "open" || !call.path.ends_with(".lease.0")) {
      return 0;
    }
    if (++opens == 3) {
      std::this_thread::sleep_for(1100ms);
    } else if (opens == 5) {
      ::unlink(lease_path(settings).c_str());
    }
    return 0;
  });
  CHECK_FALSE(Lease::acquire(tree, key_number(0).digest(), {1h, 1s}));
}

TEST_CASE("a holder's death is seen at once, even if its forked child lives on") {
  const Scratch scratch;
  // Were the lock not to tell, the wait would outlast the test's time limit.
  const Settings settings = settings_for(scratch / "root", {{"lease_takeover", "1h"}});
  int lifeline[2];
  REQUIRE(::pipe(lifeline) == 0);
  const pid_t holder = ::fork();
  if (holder == 0) {
    ::close(lifeline[1]);
    ScriptedBuilder builder;
    builder.while_building = [&] {
      char byte = 0;
      ::_exit(::fork() == 0 ? static_cast<int>(::read(lifeline[0], &byte, 1)) : 0);
    };
    ask(settings, builder);
  }
  REQUIRE(::waitpid(holder, nullptr, 0) == holder);
  REQUIRE(exists(lease_path(settings)));
  CHECK(ask(settings) == Outcome::Built);
  CHECK(work_files_of(settings.dir).empty());
  ::close(lifeline[0]);
  ::close(lifeline[1]);
}

TEST_CASE("a forked child that returns from a build leaves its parent's lease alone") {
  const Scratch scratch;
  const Tree tree = Tree::open_or_create(scratch / "root");
  auto lease = Lease::acquire(tree, key_number(0).digest(), {1h, 1h});
  const pid_t child = ::fork();
  if (child == 0) {
    lease.reset();
    ::_exit(0);
  }
  int status = -1;
  REQUIRE(::waitpid(child, &status, 0) == child);
  CHECK(status == 0);
  CHECK(work_files_of(scratch / "root").size() == 1);
  CHECK(find_stale_files(*tree.scan(shard_of(key_number(0).digest()))).empty());
}

// The next test checks what a process prints while it waits for another's build.

TEST_CASE("a long wait is told once, and only to a terminal that wants it", "[fork]") {
  using namespace std::chrono_literals;
  enum Situation : char {
    Foreground,
    Background,
    BackgroundWithTostop,
    Suspended,
    File,
    Short,
    OwnThread
  };
  const Situation situation =
      GENERATE(Foreground, Background, BackgroundWithTostop, Suspended, File, Short, OwnThread);
  CAPTURE(static_cast<int>(situation));
  const Scratch scratch;
  const Tree tree = Tree::open_or_create(scratch / "root");
  const Digest key = key_number(0).digest();
  PseudoTerminal terminal;
  const std::string file = scratch.write("errors", "");

  const auto wait_twice = [&] {
    for (int count = 0; count < 2; ++count) {
      Lease::acquire(tree, key, {20ms, 1h, situation == Short ? os::Duration(1h) : 0s});
    }
  };
  Forked session([&] {
    ::setsid();
    const int descriptor = ::open((situation == File ? file : terminal.path()).c_str(), O_RDWR);
    ::dup2(descriptor, STDERR_FILENO);
    if (termios modes{};
        situation == BackgroundWithTostop && ::tcgetattr(descriptor, &modes) == 0) {
      modes.c_lflag |= TOSTOP;
      ::tcsetattr(descriptor, TCSANOW, &modes);
    } else if (situation == Suspended) {
      ::tcflow(descriptor, TCOOFF);
    }
    const auto lease = Lease::acquire(tree, key, {1h, 1h});
    if (situation == OwnThread) {
      std::thread(wait_twice).join();
      return;
    }
    Forked job([&] {
      if (situation == Background || situation == BackgroundWithTostop) {
        ::setpgid(0, 0);
      }
      // A thread of its own has not inherited the count of the leases that it holds.
      std::thread(wait_twice).join();
    });
    if (job.wait_until_stopped() || job.wait() != 0) {
      ::_exit(1);
    }
  });
  CHECK(session.wait() == 0);
  const bool is_told = situation == Foreground || situation == Background;
  CHECK(terminal.shown() ==
        (is_told
             ? "syclcache: waiting for another process that is building the same device code\r\n"
             : ""));
  CHECK(read_file(file).empty());
}

} // namespace syclcache::test
