// These test how many compilers run at once.
#include "worker/capacity.hpp"
#include "admin/parallel.hpp"
#include "support/catch.hpp"
#include "support/command.hpp"

#include <atomic>
#include <mutex>

namespace syclcache::test {

TEST_CASE("the available memory is the least that the system and each control group leave") {
  const Scratch root;
  CHECK(available_memory(root.path()) == std::nullopt);
  root.write("proc/meminfo", "MemTotal:  9000 kB\nMemFree:  10 kB\nMemAvailable:   8000 kB\n");
  CHECK(available_memory(root.path()) == 8000 * 1024);

  SECTION("version 2") {
    root.write("proc/self/cgroup", "0::/job/step\n");
    root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
    CHECK(available_memory(root.path()) == 8000 * 1024);
    root.write("sys/fs/cgroup/job/memory.max", "5000\n");
    root.write("sys/fs/cgroup/job/memory.current", "4000\n");
    root.write("sys/fs/cgroup/job/memory.stat", "anon 3700\ninactive_file 200\nactive_file 100\n");
    CHECK(available_memory(root.path()) == 1300);
    root.write("sys/fs/cgroup/job/memory.high", "3000\n");
    CHECK(available_memory(root.path()) == 0);
  }
  SECTION("version 1, in a container that sees its own group at the top") {
    root.write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/abc\n");
    root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
    root.write("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
    root.write("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "1\n");
    CHECK(available_memory(root.path()) == 6000);
  }
}

TEST_CASE("a quota of processor time limits the cores") {
  const Scratch root;
  const std::size_t all = usable_cores(root.path());
  root.write("proc/self/cgroup", "0::/\n");
  root.write("sys/fs/cgroup/cpu.max", "max 100000\n");
  CHECK(usable_cores(root.path()) == all);
  root.write("sys/fs/cgroup/cpu.max", "50000 100000\n");
  CHECK(usable_cores(root.path()) == 1);
}

TEST_CASE("a task waits until it fits, and smaller ones go ahead meanwhile") {
  const std::vector<std::uint64_t> needs = {500, 60, 60, 30, 10};
  std::mutex mutex;
  std::vector<std::size_t> started;
  std::uint64_t in_use = 0;
  bool overdrawn = false;
  admin::run_within({.tasks = 4, .memory = 100}, needs, [&](std::size_t index) {
    {
      const std::lock_guard lock(mutex);
      overdrawn |= in_use != 0 && in_use + needs[index] > 100;
      in_use += needs[index];
      started.push_back(index);
    }
    wait_until([&] {
      const std::lock_guard lock(mutex);
      return index != 1 || started.size() >= 4;
    });
    const std::lock_guard lock(mutex);
    in_use -= needs[index];
  });
  CHECK_FALSE(overdrawn);
  REQUIRE(started.size() == 5);
  CHECK(started.front() == 0);
  CHECK(started.back() == 2);
}

TEST_CASE("after an exception no further task starts") {
  const std::vector<std::uint64_t> needs(5, 10);
  std::atomic<int> started = 0;
  const auto task = [&](std::size_t) {
    ++started;
    throw std::runtime_error("enough");
  };
  CHECK_THROWS_WITH(admin::run_within({.tasks = 3, .memory = 10}, needs, task), "enough");
  CHECK(started == 1);
}

} // namespace syclcache::test
