#pragma once

#include "os/bytes.hpp"
#include "os/text.hpp"
#include "support/catch.hpp"
#include "support/observation.hpp"

#include <ostream>

namespace syclcache::test {

enum class Way { IntelCpu, GpuOpenCl, GpuLevelZero, Pocl };

inline std::ostream& operator<<(std::ostream& stream, Way way) {
  constexpr const char* names[] = {"Intel's CPU runtime", "GPU, OpenCL", "GPU, Level Zero", "PoCL"};
  return stream << names[static_cast<int>(way)];
}

// Like GENERATE, they make the test case run once for each.
inline Way each_way() {
  return GENERATE(Way::IntelCpu, Way::GpuOpenCl, Way::GpuLevelZero);
}

inline Way each_gpu_api() {
  return GENERATE(Way::GpuOpenCl, Way::GpuLevelZero);
}

/// A byte array in the text of a `.prop` file.
inline std::string array_property(std::string_view name, std::string_view bytes) {
  constexpr char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string all = concat(bytes_of(std::uint64_t{bytes.size() * 8}), bytes);
  std::string line = concat(name, "=2|");
  for (std::size_t bit = 0; bit < all.size() * 8; bit += 6) {
    const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(all[at]); };
    line += digits[((byte(bit / 8) | byte(bit / 8 + 1) << 8) >> bit % 8) & 63];
  }
  return line;
}

/// Runs scripts of library_client on one driver and one cache. The working folder has these:
///
///   seven.spv      kernel `compute`, with the result 7
///   constant.spv   kernel `compute`, whose result is constant 1, by default 5
///   pair.spv       kernels `first` and `second`, with the results 1 and 2
///   caller.spv     kernel `call`, which imports its result from
///   callee.spv     where it is constant 1, by default 20
struct Library {
  explicit Library(Way its_way) : way(its_way) {
    cache.scratch.write("seven.spv", read_file(test_program("add_seven.spv")));
    cache.scratch.write("constant.spv", read_file(test_program("add_constant.spv")));
    for (const std::string name : {"pair.spv", "caller.spv", "callee.spv"}) {
      cache.scratch.write(name, read_file(test_program("library/" + name)));
    }
  }

  Stack stack() const {
    return way == Way::IntelCpu ? Stack::intel_cpu()
           : way == Way::Pocl   ? Stack::pocl()
                                : Stack::sid_gpu(product);
  }

  bool is_level_zero() const { return way == Way::GpuLevelZero; }

  /// The real builds in a link of that many SPIR-V images. The CPU runtime compiles each one first,
  /// and has an entry for that.
  std::int64_t builds_in_link(int images) const { return way == Way::IntelCpu ? images + 1 : 1; }

  /// An option of the compiler that changes the key and not the result.
  std::string option() const { return is_level_zero() ? "-ze-opt-disable" : "-cl-opt-disable"; }

  void require(std::string_view file, std::string_view lines) const {
    cache.scratch.write(file, concat("[SYCL/device requirements]\n", lines, '\n'));
  }

  /// Each line is a step, and then after `=>` what its answer starts with; further pieces that the
  /// answer must have follow after `...`. A step without that must not fail. A GPU is not run, so
  /// there any result only means that the kernel is ready. OPTION stands for option().
  Observation play(std::string script) const {
    for (std::size_t at = 0; (at = script.find("OPTION")) != std::string::npos;) {
      script.replace(at, 6, option());
    }
    Arguments client = {test_program("library/library_client"),
                        is_level_zero() ? "level-zero" : "opencl"};
    std::vector<std::string> lines = split(script, "\n");
    std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
    for (const std::string& line : lines) {
      client.push_back(line.substr(0, line.find("=>")));
    }
    os::Command direct = clean_command(cache.scratch, client);
    for (const auto& [name, value] : cache.variables) {
      direct.environment[name] = value;
    }
    direct.environment["SYCLCACHE_DIR"] = cache.root;
    CAPTURE(way, product, under_hooks);
    Observation run =
        under_hooks ? observe(cache, stack(), client) : observe(cache, stack().wrap(direct));

    std::vector<std::string> answers = split(run.result.output, "\n");
    std::erase_if(answers, [](const std::string& line) { return !line.starts_with("> "); });
    REQUIRE(answers.size() == lines.size());
    for (std::size_t index = 0; index < lines.size(); ++index) {
      check_answer(lines[index], answers[index].substr(2));
    }
    return run;
  }

  /// Plays it on an empty cache and again on a full one, where it must build nothing.
  Stats play_twice(const std::string& script) const {
    const Stats cold = play(script).added;
    const Stats warm = play(script).added;
    CHECK(warm.builds == 0);
    CHECK(warm.hits > 0);
    return cold;
  }

  Way way;
  std::string product = "pvc";
  /// Whether scripts are played under `syclcache run`.
  bool under_hooks = false;
  Cache cache;

private:
  void check_answer(std::string_view step, const std::string& answer) const {
    CAPTURE(step, answer);
    const std::size_t arrow = step.find("=>");
    if (arrow == std::string_view::npos) {
      CHECK_THAT(answer, !contains("[driver code"));
      return;
    }
    std::string_view rest = trim(step.substr(arrow + 2));
    if (rest.starts_with("result ")) {
      CHECK(answer == (way == Way::IntelCpu || way == Way::Pocl ? rest : "ready"));
      return;
    }
    CHECK(answer.starts_with(trim(rest.substr(0, rest.find("...")))));
    for (std::size_t dots = 0; (dots = rest.find("...")) != std::string_view::npos;) {
      rest.remove_prefix(dots + 3);
      CHECK_THAT(answer, contains(std::string(trim(rest.substr(0, rest.find("..."))))));
    }
  }
};

} // namespace syclcache::test
