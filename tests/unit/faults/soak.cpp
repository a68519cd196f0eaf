// Writers, readers, prune and verify share a small cache, and are killed at random.
#include "admin/catalog.hpp"
#include "admin/own_store.hpp"
#include "admin/prune.hpp"
#include "support/catch.hpp"
#include "support/command.hpp"
#include "support/random.hpp"
#include "unit/faults/cache_folder.hpp"
#include "unit/forked.hpp"

#include <atomic>
#include <filesystem>
#include <thread>

#include <sys/mman.h>
#include <sys/stat.h>

namespace syclcache::test {
namespace {

using namespace std::chrono_literals;

/// A quarter of what the keys need. The bookkeeping files come on top, with up to 160 KiB.
constexpr std::uint64_t limit = 2 << 20;
constexpr int key_count = 500;

enum class Role { Writer, Reader, Pruner, Verifier };

/// The first two are never killed, since a kill would hide that they hang.
constexpr Role roles[] = {Role::Writer, Role::Reader, Role::Writer, Role::Writer,
                          Role::Writer, Role::Reader, Role::Pruner, Role::Verifier};
constexpr std::size_t spared = 2;

/// This lies in memory that all the processes share.
struct SharedState {
  std::atomic<bool> is_over;
  std::atomic<std::uint64_t> hits;
  std::atomic<std::uint64_t> builds;
  std::atomic<std::uint64_t> prunes;
  std::atomic<std::uint64_t> verifications;
};

std::shared_ptr<SharedState> make_board() {
  void* memory = ::mmap(nullptr, sizeof(SharedState), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  return {new (memory) SharedState(),
          [](SharedState* shared_state) { ::munmap(shared_state, sizeof(SharedState)); }};
}

std::string code_for(int number) {
  Random random(number);
  return random.bytes(1 + random.below(20'000));
}

void fail_unless(bool condition, const std::string& message) {
  if (!condition) {
    throw std::runtime_error(message);
  }
}

void run_program(const Settings& settings, SharedState& shared_state, Random& random) {
  Cache cache(settings);
  for (int request = 0; request < 8; ++request) {
    // Programs ask for much the same at the same time, so they meet at the leases.
    const int number = static_cast<int>(
        (random.one_in(2) ? random.any() : shared_state.builds / 8 * 37 + random.below(2)) %
        key_count);
    ScriptedBuilder builder;
    builder.binary = code_for(number);
    builder.while_building = [&] { std::this_thread::sleep_for(1us * random.size(2000)); };
    const BuildResult result = cache.get_or_build(request_number(number), some_gpu(), builder);
    fail_unless(builder.program == builder.binary, concat("wrong code for request ", number));
    ++(result.outcome == Outcome::Hit ? shared_state.hits : shared_state.builds);
  }
}

void play(Role role, Settings settings, SharedState& shared_state, Random random) {
  settings.mode = role == Role::Reader ? Mode::ReadOnly : Mode::On;
  while (!shared_state.is_over) {
    if (role == Role::Pruner) {
      // Mostly it only tidies up, which leaves it to the writers to keep the limit.
      const admin::PrunePolicy policy{.max_size = random.one_in(16) ? limit / 2 : 0};
      const auto report = admin::prune_cache(*admin::open_store(settings.dir), policy, false);
      fail_unless(report.errors.empty(), join(report.errors, " "));
      ++shared_state.prunes;
    } else if (role == Role::Verifier) {
      const auto report = admin::verify_cache(*admin::open_store(settings.dir), random.one_in(4));
      fail_unless(report.errors.empty(), join(report.errors, " "));
      fail_unless(report.problems.empty(), report.problems.empty() ? "" : report.problems[0].text);
      ++shared_state.verifications;
    } else {
      run_program(settings, shared_state, random);
      continue;
    }
    std::this_thread::sleep_for(1ms * random.below(300));
  }
}

/// As `du` counts: the blocks of each file and folder, once even if it has two names.
std::uint64_t disk_use(const std::string& root) {
  std::set<ino_t> seen;
  std::uint64_t size = 0;
  const auto count = [&](const char* path) {
    struct stat status{};
    if (::lstat(path, &status) == 0 && seen.insert(status.st_ino).second) {
      size += status.st_blocks * S_BLKSIZE;
    }
  };
  count(root.c_str());
  for (const auto& item : std::filesystem::recursive_directory_iterator(root)) {
    count(item.path().c_str());
  }
  return size;
}

using Crowd = std::array<std::optional<Forked>, std::size(roles)>;

/// A walk beside the writers would add up files that never were there together.
std::uint64_t disk_use_at_one_moment(const std::string& root, Crowd& crowd) {
  for (auto& process : crowd) {
    process->send(SIGSTOP);
  }
  for (auto& process : crowd) {
    REQUIRE(process->wait_until_stopped());
  }
  const std::uint64_t size = disk_use(root);
  for (auto& process : crowd) {
    process->send(SIGCONT);
  }
  return size;
}

} // namespace

TEST_CASE("a crowd that is killed at random gets right code and keeps the limit") {
  const Scratch scratch;
  Settings settings = settings_for(scratch / "root");
  settings.max_size = limit;
  settings.lease_wait = 1h;
  settings.lease_takeover = 200ms;
  Tree::open_or_create(settings.dir);
  const auto shared_state = make_board();
  Random random(key_count);

  Crowd crowd;
  const auto start = [&](std::size_t index) {
    const Random own(key_count + 1 + random.below(1 << 30));
    crowd[index].emplace([&] { play(roles[index], settings, *shared_state, own); });
  };
  for (std::size_t index = 0; index < crowd.size(); ++index) {
    start(index);
  }

  std::uint64_t kills = 0;
  std::uint64_t peak = 0;
  const auto has_seen_everything = [&] {
    return shared_state->prunes > 0 && shared_state->verifications > 0 && shared_state->hits > 0 &&
           counters_of(settings.dir)[Counter::Evictions] > 0 && peak > limit * 9 / 10;
  };
  const os::Stopwatch clock;
  const os::Duration length = is_long_mode() ? 120s : 4s;
  // A slow machine gets more time.
  for (bool is_enough = false; !is_enough || clock.elapsed() < length;) {
    REQUIRE(clock.elapsed() < length + patience);
    // Each kill may leave an entry uncounted for a while. So the work done sets their pace, or a
    // slow machine would kill most writers and have too few left to count again.
    const std::uint64_t due = shared_state->builds + random.below(24);
    wait_until([&] { return shared_state->builds >= due; });
    const std::size_t victim = spared + random.below(crowd.size() - spared);
    REQUIRE(crowd[victim]->kill() == -SIGKILL);
    start(victim);
    if (++kills % 4 == 0) {
      peak = std::max(peak, disk_use_at_one_moment(settings.dir, crowd));
      REQUIRE(peak <= limit * 12 / 10);
      is_enough = is_enough || has_seen_everything();
    }
  }
  shared_state->is_over = true;
  for (auto& process : crowd) {
    wait_until([&] { return process->has_ended(); });
    CHECK(process->wait() == 0);
  }

  CHECK(disk_use(settings.dir) <= limit * 12 / 10);
  require_stale_files_are_removed(settings.dir);
  CHECK(admin::verify_cache(*admin::open_store(settings.dir), false).problems.empty());
  const Counters counters = counters_of(settings.dir);
  CHECK(counters[Counter::Corrupt] == 0);
  std::puts(concat(shared_state->hits.load(), " hits, ", shared_state->builds.load(), " builds, ",
                   counters[Counter::Evictions], " evictions, ", counters[Counter::Errors],
                   " errors, ", shared_state->prunes.load(), " prunes, ",
                   shared_state->verifications.load(), " verifications, ", kills,
                   " kills; at most ", peak * 100 / limit, "% of the limit")
                .c_str());
}

} // namespace syclcache::test
