// Threads and processes that share a cache, some of which die or stop.
#include "os/text.hpp"
#include "support/cache.hpp"
#include "support/catch.hpp"
#include "support/client.hpp"

#include <array>
#include <csignal>
#include <future>

namespace syclcache::test {
namespace {

/// Sends the signal to a process in the middle of its build, while three others wait for it.
/// They must finish, and one of them must build for all.
void check_waiters_take_over(Cache& cache, const Stack& stack, os::ChildProcess& builder,
                             int signal) {
  wait_until([&] { return !cache.litter().empty(); });
  REQUIRE(::kill(builder.id(), SIGSTOP) == 0);
  REQUIRE(cache.entries().empty());

  cache.variables["SYCLCACHE_LOG"] = "debug";
  std::vector<os::Command> waiters;
  std::vector<std::string> logs;
  for (int waiter = 0; waiter < 3; ++waiter) {
    logs.push_back(cache.scratch.write(concat("log-", waiter), ""));
    cache.variables["SYCLCACHE_LOG_FILE"] = logs.back();
    waiters.push_back(cache.run_command(stack, slow_program()));
  }
  auto results = std::async(std::launch::async, run_together, waiters);
  for (const std::string& log : logs) {
    wait_until([&] { return read_file(log).find("waiting for") != std::string::npos; });
  }
  REQUIRE(::kill(builder.id(), signal) == 0);

  for (const os::ProcessResult& result : results.get()) {
    CHECK_THAT(expect_success(result).output, contains("results correct"));
  }
  const Stats stats = cache.stats();
  CHECK(stats.builds == 1);
  CHECK(stats.hits == 2);
}

} // namespace

TEST_CASE("threads that ask for one program share one build") {
  const Stack stack = Stack::intel_cpu();
  const Cache cache;
  const std::string kernel = write_kernel(cache.scratch, 3);

  const std::string output = cache.run_ok(stack, client({"--threads", "8", kernel})).output;
  CHECK(output == join(std::vector(8, result_line(3)), ""));
  CHECK(cache.stats().builds == 1);
  CHECK(cache.stats().hits == 7);
}

TEST_CASE("a process that forks during its builds stores them all") {
  const Stack stack = Stack::intel_cpu();
  const Cache cache;
  const Arguments program = client(
      {"--threads", "2", "--fork", write_kernel(cache.scratch, 1), write_kernel(cache.scratch, 2)});

  CHECK_THAT(cache.run_ok(stack, program).output, contains(result_line(2)));
  CHECK(cache.stats().builds == 2);
  CHECK(cache.entries().size() == 2);
  CHECK(cache.litter().empty());
}

TEST_CASE("the death of a builder is noticed without any timeout") {
  const Stack stack = Stack::intel_cpu();
  Cache cache;
  cache.variables = {{"SYCLCACHE_LEASE_TAKEOVER", "1h"}, {"SYCLCACHE_LEASE_WAIT", "1h"}};
  os::ChildProcess builder(cache.run_command(stack, slow_program()));

  check_waiters_take_over(cache, stack, builder, SIGKILL);
  CHECK(builder.wait(patience).signal == SIGKILL);
  CHECK(cache.litter().empty());
}

TEST_CASE("a stopped builder is overtaken and finishes unharmed when it goes on") {
  const Stack stack = Stack::intel_cpu();
  Cache cache;
  cache.variables = {{"SYCLCACHE_LEASE_TAKEOVER", "3s"}, {"SYCLCACHE_LEASE_WAIT", "1h"}};
  os::ChildProcess builder(cache.run_command(stack, slow_program()));

  check_waiters_take_over(cache, stack, builder, SIGSTOP);
  REQUIRE(::kill(builder.id(), SIGCONT) == 0);
  CHECK_THAT(expect_success(builder.wait(patience)).output, contains("results correct"));
  CHECK(cache.entries().size() == 1);
  CHECK(cache.litter().empty());
  CHECK(cache.cli("verify").status == 0);
}

TEST_CASE("list and verify and prune see no damage while 8 processes read and write") {
  const Stack stack = Stack::intel_cpu();
  const Cache cache;
  constexpr int kernels = 25;
  const std::vector programs(8, cache.run_command(stack, many_kernels(kernels)));
  // Pruning keeps fewer entries than the programs use, so the second round writes again.
  auto rounds = std::async(std::launch::async, [&programs] {
    return std::array{run_together(programs), run_together(programs)};
  });

  while (rounds.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    for (const os::ProcessResult& result :
         {cache.cli("list"), cache.cli("verify"), cache.cli("prune", {"--max-size", "100K"})}) {
      CAPTURE(result);
      REQUIRE(result.status == 0);
      REQUIRE(result.errors.empty());
    }
  }

  for (const auto& round : rounds.get()) {
    for (const os::ProcessResult& result : round) {
      CHECK_THAT(expect_success(result).output, contains(concat(kernels, " kernels correct")));
    }
  }
  const Stats stats = cache.stats();
  CHECK(stats.corrupt == 0);
  CHECK(stats.hits > 0);
  CHECK(stats.stores > kernels);
  CHECK(stats.hits + stats.builds == 2 * std::ssize(programs) * kernels);
  CHECK(cache.litter().empty());
}

} // namespace syclcache::test
