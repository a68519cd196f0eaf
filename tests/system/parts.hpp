#pragma once

#include "os/text.hpp"
#include "support/catch.hpp"
#include "support/observation.hpp"

#include <algorithm>
#include <ostream>

// What the tests of parts share. Their programs are in tests/programs/parts.
namespace syclcache::test {

enum class Host : std::uint8_t { Cpu, GpuOpenCl, Leo, OldOpenCl, LevelZero, OldLevelZero };

inline std::ostream& operator<<(std::ostream& stream, Host host) {
  constexpr const char* names[] = {
      "Intel's CPU runtime", "GPU, OpenCL",     "LEO",
      "Debian 12, OpenCL",   "GPU, Level Zero", "Debian 12, Level Zero"};
  return stream << names[static_cast<int>(host)];
}

/// Runs one of the two programs on one driver and one cache. The working folder has their images.
struct PartsFixture {
  explicit PartsFixture(Host its_host) : host(its_host) {
    for (const std::string name : {"plain", "table", "importing", "library", "broken"}) {
      cache.scratch.write(name + ".spv", read_file(test_program("parts/" + name + ".spv")));
    }
    if (host == Host::Leo) {
      cache.variables["EnableLEO"] = "1";
    }
  }

  bool is_level_zero() const { return host == Host::LevelZero || host == Host::OldLevelZero; }

  Stack stack() const {
    if (host == Host::OldOpenCl || host == Host::OldLevelZero) {
      return Stack::debian12_gpu("tgllp");
    }
    return host == Host::Cpu ? Stack::intel_cpu() : Stack::sid_gpu("pvc");
  }

  /// Spaces separate the steps.
  Arguments program(const std::string& steps) const {
    Arguments arguments = split(steps, " ");
    arguments.insert(arguments.begin(), test_program(is_level_zero() ? "parts/parts_level_zero"
                                                                     : "parts/parts_opencl"));
    return arguments;
  }

  Observation play(const std::string& steps) const {
    return observe(cache, stack(), program(steps));
  }

  std::string play_bare(const std::string& steps) const {
    os::Command command = clean_command(cache.scratch, program(steps));
    command.environment.insert(cache.variables.begin(), cache.variables.end());
    return run_ok(stack().wrap(command)).output;
  }

  /// Checks that the steps print the same bare, cold and warm, and that the warm run builds
  /// nothing. Returns the number of builds in the cold run.
  std::int64_t builds_when_as_alone(const std::string& steps) const {
    CAPTURE(host, steps);
    const std::string bare = play_bare(steps);
    const Observation cold = play(steps);
    const Observation warm = play(steps);
    CHECK(cold.result.output == bare);
    CHECK(warm.result.output == bare);
    CHECK(warm.added.builds == 0);
    return cold.added.builds;
  }

  Host host;
  Cache cache;
};

/// Returns the sorted ranges of the parts that the cache lists, such as "3 of 24".
inline std::vector<std::string> parts_in(const Cache& cache) {
  std::vector<std::string> parts;
  for (const Json& entry : cache.json("list")["entries"].items()) {
    if (!entry["part"].is_null()) {
      parts.push_back(entry["part"]["kernels"].text());
    }
  }
  std::ranges::sort(parts);
  return parts;
}

/// Returns why the latest miss was built whole, or an empty string.
inline std::string why_whole(const Cache& cache) {
  const Json reason = cache.json("explain")["misses"].items().at(0)["why_whole"];
  return reason.is_null() ? "" : reason.text();
}

/// Returns the steps that create all kernels, starting at one of them and going by this stride.
inline std::string every_kernel(int start, int stride) {
  std::string steps;
  for (int index = 0; index < 24; ++index) {
    steps += concat(" kernel=", 10 + ((start + (index * stride)) % 24));
  }
  return steps;
}

} // namespace syclcache::test
