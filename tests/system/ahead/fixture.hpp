#pragma once

#include "os/machine.hpp"
#include "os/text.hpp"
#include "support/catch.hpp"
#include "support/client.hpp"
#include "support/observation.hpp"
#include "support/skip.hpp"
#include "system/helpers.hpp"

#include <csignal>
#include <filesystem>
#include <thread>

#include <sched.h>

// What the tests of building ahead share. They need an idle core, so they run one at a time.
namespace syclcache::test {

/// A cache under the default setting, whose helpers can be found and are gone at its end.
struct AheadCache : CacheWithHelpers {
  AheadCache() {
    cpu_set_t cores;
    if (::sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) < 2) {
      skip("building ahead needs two cores");
    }
    variables["SYCLCACHE_AHEAD"] = "on";
  }

  ~AheadCache() {
    std::filesystem::remove(hold_file);
    CHECK(helpers_end_within(std::chrono::seconds(10)));
  }

  std::vector<Helper> workers() const {
    std::vector<Helper> found = helpers();
    std::erase_if(found, [](const Helper& helper) { return !helper.is_worker; });
    return found;
  }

  /// Waits until something has been built ahead, and the workers have left for want of more.
  void wait_for_guesses() const {
    const std::int64_t before = built_ahead_;
    const os::Stopwatch waited;
    wait_until([&] {
      REQUIRE(waited.elapsed() < std::chrono::minutes(1));
      return (built_ahead_ = stats().built_ahead) > before;
    });
    wait_until([&] { return workers().empty(); });
  }

  /// Runs a program that waits at its hold file until all guesses are built.
  Observation run_with_pause(const Stack& stack, const Arguments& program) const {
    const Stats before = stats();
    built_ahead_ = before.built_ahead;
    write_file(hold_file, "");
    os::ChildProcess child(run_command(stack, program));
    wait_for_guesses();
    std::filesystem::remove(hold_file);
    const os::ProcessResult result = expect_success(child.wait(patience));
    const Stats after = stats();
    return {result,
            {.hits = after.hits - before.hits,
             .builds = after.builds - before.builds,
             .built_ahead = after.built_ahead - before.built_ahead,
             .used_ahead = after.used_ahead - before.used_ahead}};
  }

  /// Gives the program a profile, and removes every binary.
  void record_profile(const Stack& stack, const Arguments& program) const {
    os::Command command = run_command(stack, program);
    command.environment["SYCLCACHE_AHEAD"] = "0";
    test::run_ok(command);
    REQUIRE(helpers_end_within(patience));
    for (const ListedEntry& entry : entries()) {
      std::filesystem::remove(entry.path);
    }
    expect_success(cli("stats", {"--zero"}));
  }

  /// Returns the client with so many sources, for which it prints results_up_to(count).
  Arguments client_of(int count, Arguments arguments = {}, int weight = 0) const {
    arguments.insert(arguments.end(), {"--hold", hold_file});
    for (int value = 1; value <= count; ++value) {
      arguments.push_back(write_slow_kernel(scratch, value, weight));
    }
    return client(arguments);
  }

  std::string hold_file = scratch / "hold";

private:
  mutable std::int64_t built_ahead_ = 0;
};

inline std::string results_up_to(int count) {
  std::string lines;
  for (int value = 1; value <= count; ++value) {
    lines += result_line(value);
  }
  return lines;
}

} // namespace syclcache::test
