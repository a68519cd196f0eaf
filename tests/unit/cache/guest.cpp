// What a host may do during a build: ask for other keys, fork, and close every descriptor.
#include "os/fork.hpp"
#include "store/lease.hpp"
#include "support/catch.hpp"
#include "support/command.hpp"
#include "support/interception.hpp"
#include "unit/forked.hpp"
#include "unit/scripted_builder.hpp"

#include <filesystem>
#include <latch>
#include <thread>

#include <fcntl.h>
#include <sys/stat.h>

namespace syclcache::test {
namespace {

using namespace std::chrono_literals;

/// For use in a Forked.
void expect(bool condition, const char* what) {
  if (!condition) {
    throw std::runtime_error(concat("it is not true that ", what));
  }
}

std::string lease_file(const Settings& settings) {
  return entry_path(settings.dir, key_number(0).digest()) + ".lease.0";
}

/// Closes all descriptors, as a daemon does, and opens files or folders of its own in their place.
class Daemon {
public:
  Daemon(const Scratch& scratch, bool opens_folders) : folder_(scratch.folder("host")) {
    scratch.write("host/file", "precious");
    ::closefrom(first);
    for (int descriptor = first; descriptor < end; ++descriptor) {
      const int opened = opens_folders ? ::open(folder_.c_str(), O_RDONLY)
                                       : ::open((folder_ + "/file").c_str(), O_RDWR);
      expect(opened == descriptor, "the lowest number is taken");
    }
    inode_ = inode_behind(first);
  }

  void expect_open_descriptors() const {
    for (int descriptor = first; descriptor < end; ++descriptor) {
      expect(inode_behind(descriptor) == inode_, "the host's descriptors are as it left them");
    }
  }

  void expect_no_harm() const {
    expect_open_descriptors();
    expect(read_file(folder_ + "/file") == "precious", "the host's file is unchanged");
    expect(std::ranges::distance(std::filesystem::directory_iterator(folder_)) == 1,
           "the host's folder is unchanged");
  }

private:
  static constexpr int first = 3;
  static constexpr int end = 40;

  static ino_t inode_behind(int descriptor) {
    struct stat status{};
    return ::fstat(descriptor, &status) == 0 ? status.st_ino : 0;
  }

  std::string folder_;
  ino_t inode_ = 0;
};

/// Holds a thread inside something until the test has forked.
struct Rendezvous {
  std::latch arrived{1};
  std::latch may_go{1};

  void stay() {
    arrived.count_down();
    may_go.wait();
  }

  /// Runs `in_child` in a child that is forked while a thread stays in `in_thread`.
  int fork_during(const std::function<void()>& in_thread, const std::function<void()>& in_child) {
    const std::jthread thread(in_thread);
    arrived.wait();
    Forked child([&] {
      ::alarm(patience.count());
      in_child();
    });
    may_go.count_down();
    return child.wait();
  }
};

} // namespace

// Were any of these to wait for a lease, it would outlast the test's time limit.

TEST_CASE("a build that asks for its own key does not wait for itself") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  ScriptedBuilder outer;
  outer.while_building = [&] { CHECK(ask(settings) == Outcome::Built); };
  CHECK(ask(settings, outer) == Outcome::Built);
  CHECK(ask(settings) == Outcome::Hit);
  CHECK(work_files_of(settings.dir).empty());
}

TEST_CASE("two processes that nest two keys in opposite orders both finish") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  const auto nest = [&](int own) {
    ScriptedBuilder outer;
    outer.while_building = [&] {
      scratch.write(concat(own), "");
      wait_until([&] { return exists(scratch / concat(1 - own)); });
      ask(settings, 1 - own);
    };
    expect(ask(settings, outer, own) == Outcome::Built, "it was built");
  };
  Forked one([&] { nest(0); });
  Forked other([&] { nest(1); });
  CHECK(one.wait() == 0);
  CHECK(other.wait() == 0);
  CHECK(entries_of(settings.dir).size() == 2);
}

TEST_CASE("a thread that has finished its build waits for others again") {
  const Scratch scratch;
  const Tree tree = Tree::open_or_create(scratch / "root");
  const Settings settings = settings_for(scratch / "root");
  ask(settings, 1);
  write_file(lease_file(settings), "0123456789abcdef 77 5\n");
  // Only a waiter that stays finds the holder silent, and takes over.
  CHECK(Lease::acquire(tree, key_number(0).digest(), {1h, 100ms}));
}

TEST_CASE("a host that replaces all descriptors during a build keeps its files and gets an entry") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root", {{"lease_takeover", "400ms"}});
  const bool opens_folders = GENERATE(false, true);
  Forked host([&] {
    std::optional<Daemon> daemon;
    // The heartbeat is held at the start of a beat, and not caught between two of its calls.
    std::atomic<bool> is_building = false;
    std::latch beat_is_due(1);
    std::latch are_replaced(1);
    const Interception interception([&, builder = std::this_thread::get_id()](const Call& call) {
      const bool starts_beat = std::this_thread::get_id() != builder && call.path.ends_with("/v1");
      if (starts_beat && is_building.exchange(false)) {
        beat_is_due.count_down();
        are_replaced.wait();
      }
      return 0;
    });
    ScriptedBuilder builder;
    builder.while_building = [&] {
      is_building = true;
      beat_is_due.wait();
      daemon.emplace(scratch, opens_folders);
      are_replaced.count_down();
      const std::string line = read_file(lease_file(settings));
      wait_until([&] { return read_file(lease_file(settings)) != line; });
      expect(!os::is_unlocked(*os::File::open(lease_file(settings), os::Links::Refuse)),
             "the lease is still locked");
      expect(Forked([&] { daemon->expect_open_descriptors(); }).wait() == 0,
             "a child has them too");
    };
    ask(settings, builder);
    daemon->expect_no_harm();
  });
  CHECK(host.wait() == 0);
  CHECK(ask(settings) == Outcome::Hit);
  CHECK(counters_of(settings.dir)[Counter::Stores] == 1);
  CHECK(work_files_of(settings.dir).empty());
}

TEST_CASE("nothing in the store is open while a driver builds or loads, or a waiter sleeps") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  const auto open_in_root = [&] {
    return std::ranges::count_if(
        std::filesystem::directory_iterator("/proc/self/fd"), [&](const auto& link) {
          std::error_code closed;
          return std::filesystem::read_symlink(link, closed).string().starts_with(settings.dir);
        });
  };
  std::atomic<bool> has_looked = false;
  const Interception interception([&](const Call& call) {
    has_looked = has_looked || (call.name == "status_at" && call.path.ends_with(".lease.1"));
    return 0;
  });
  ScriptedBuilder waiter;
  std::atomic<bool> has_finished_building = false;
  waiter.accepts = [&](std::string_view) {
    wait_until([&] { return has_finished_building.load(); });
    return open_in_root() == 0;
  };
  std::jthread other;
  ScriptedBuilder holder;
  holder.while_building = [&] {
    other = std::jthread([&] { ask(settings, waiter); });
    wait_until([&] { return has_looked && open_in_root() == 0; });
  };
  CHECK(ask(settings, holder) == Outcome::Built);
  has_finished_building = true;
  other.join();
  CHECK(waiter.builds == 0);
}

TEST_CASE("a heartbeat leaves a file alone that has taken its lease's name") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  std::atomic<int> reads = 0;
  const Interception interception([&](const Call& call) {
    reads += call.name == "read" ? 1 : 0;
    return 0;
  });
  const auto lease =
      Lease::acquire(Tree::open_or_create(settings.dir), key_number(0).digest(), {1h, 100ms});
  std::filesystem::rename(scratch.write("other", "another's"), lease_file(settings));
  reads = 0;
  wait_until([&] { return reads > 6; });
  CHECK(read_file(lease_file(settings)) == "another's");
}

TEST_CASE("a stopped holder of the bookkeeping locks is waited for once, by one process") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  int number = 0;
  const auto attempts_in_a_miss = [&] {
    std::atomic<int> attempts = 0;
    const Interception interception([&](const Call& call) {
      if (call.name == "lock") {
        const auto file = std::filesystem::read_symlink(concat("/proc/self/fd/", call.descriptor));
        attempts += file.stem() == "syclcache" ? 1 : 0;
      }
      return 0;
    });
    CHECK(ask(settings, ++number) == Outcome::Built);
    return attempts.load();
  };
  // The first write also records the size limit.
  attempts_in_a_miss();
  const int usual = attempts_in_a_miss();
  // The second round shows that writers wait again once the first holder has gone.
  for (int round = 0; round < 2; ++round) {
    {
      const Tree tree = Tree::open_or_create(settings.dir);
      const os::File files[] = {tree.open_bookkeeping(usage_name),
                                tree.open_bookkeeping(counters_name),
                                tree.open_bookkeeping(misses_name)};
      const os::FileLock locks[] = {{files[0], 0s}, {files[1], 0s}, {files[2], 0s}};
      CHECK(attempts_in_a_miss() > usual);
      CHECK(attempts_in_a_miss() <= usual);
    }
    CHECK(attempts_in_a_miss() == usual);
  }
  CHECK(counters_of(settings.dir)[Counter::Stores] == static_cast<std::uint64_t>(number));
  CHECK_THAT(join(files_under(settings.dir), " "), !contains(stalled_suffix));
}

TEST_CASE("a forked child initialises a static variable that another thread had begun",
          "[linkage]") {
  Rendezvous place;
  const auto value = [&](bool stays) {
    static const int known = [&] { return stays ? (place.stay(), 1) : 2; }();
    return known;
  };
  CHECK(place.fork_during([&] { value(true); }, [&] { expect(value(false) == 2, "it is new"); }) ==
        0);
  CHECK(value(false) == 1);
}

TEST_CASE("a forked child gets a lock that another thread held or shared", "[fork]") {
  Rendezvous place;
  os::Mutex held;
  os::SharedMutex shared;
  const auto hold = [&] {
    const std::lock_guard one(held);
    const std::shared_lock other(shared);
    place.stay();
  };
  CHECK(place.fork_during(hold, [&] {
    const std::lock_guard one(held);
    const std::lock_guard other(shared);
  }) == 0);
}

TEST_CASE("a fork does not deadlock with a change that waits for it") {
  Rendezvous place;
  const auto change = [&] {
    const os::DeferredFork deferred;
    place.stay();
  };
  CHECK(place.fork_during(change, [] { const os::DeferredFork deferred; }) == 0);
}

} // namespace syclcache::test
