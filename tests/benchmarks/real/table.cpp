// The program behind scripts/benchmark-programs, which describes its arguments.
#include "os/text.hpp"
#include "support/cache.hpp"
#include "support/paths.hpp"
#include "support/skip.hpp"

#include <algorithm>
#include <cstdio>

void syclcache::test::skip(const std::string& reason) {
  throw std::runtime_error(reason);
}

namespace syclcache::test {
namespace {

enum class Device { Cpu, SimulatedGpu };

struct Program {
  std::string name;
  std::string work;
  Device device;
  bool is_quick;
  Arguments command;
  /// Its output must have this text, which for a program on the CPU shows a right result.
  std::string success;
};

std::vector<Program> real_programs(const Scratch& inputs) {
  const std::string rig = paths::rig_dir;
  const std::string sources = concat(paths::source_dir, "/tests/benchmarks/real");
  const std::string clients = concat(paths::build_dir, "/tests/benchmarks/real");
  const std::string hash = "5d41402abc4b2a76b9719d911017c592";
  const std::string dal = rig + "/onedal/lib/libonedal_";
  return {
      {"hashcat",
       "MD5 with a word list",
       Device::Cpu,
       true,
       {"hashcat", "--quiet", "-D1", "-m0", "-a0", hash, inputs.write("words", "apple\nhello\n")},
       hash + ":hello"},
      {"PyOpenCL",
       "arrays, a sum and a scan",
       Device::Cpu,
       true,
       {"/usr/bin/python3", sources + "/pyopencl_arrays.py"},
       "correct"},
      {"CLBlast",
       "dot and axpy",
       Device::Cpu,
       false,
       {concat(paths::programs_dir, "/clients/clblast_routines")},
       "dot correct\naxpy correct"},
      {"OpenCV",
       "four filters",
       Device::Cpu,
       false,
       {"env",
        "OPENCV_OPENCL_DEVICE=:CPU:", concat(paths::programs_dir, "/clients/opencv_filters")},
       "threshold correct"},
      {"OpenMM",
       "its installation test",
       Device::Cpu,
       false,
       {rig + "/openmm/bin/python", "-m", "openmm.testInstallation"},
       "OpenCL - Successfully computed forces"},
      {"ffmpeg",
       "two filters on five frames",
       Device::Cpu,
       false,
       {"ffmpeg", "-init_hw_device", "opencl=cl", "-filter_hw_device", "cl", "-f", "lavfi", "-i",
        "testsrc", "-frames:v", "5", "-vf",
        "format=rgba,hwupload,unsharp_opencl,sobel_opencl,hwdownload,format=rgba", "-f", "framecrc",
        "-"},
       "0,          4,"},
      {"oneDNN",
       "creates four layers",
       Device::SimulatedGpu,
       true,
       {clients + "/onednn_primitives"},
       "compiled"},
      {"OpenVINO",
       "compiles a small network",
       Device::SimulatedGpu,
       false,
       {clients + "/openvino_model", rig + "/openvino/lib/libopenvino_c.so.2640",
        sources + "/openvino_model.xml"},
       "compiled"},
      {"oneDAL",
       "creates 35 k-means kernels",
       Device::SimulatedGpu,
       false,
       {clients + "/library_kernels", "kmeans", "35", dal + "thread.so.3", dal + "core.so.3",
        dal + "parameters_dpc.so.3"},
       "created 35 kernels"},
  };
}

struct FirstRun {
  double seconds = 0;
  /// The builds that the program waited for, whether or not they could be stored.
  std::int64_t builds = 0;
};

/// Runs the program as a user with an empty home, under the cache if there is one.
FirstRun first_run(const Program& program, const Cache* cache, bool builds_ahead) {
  const Scratch user;
  os::Command command = clean_command(user, program.command);
  // OpenCV would share /var/tmp among all users if this folder did not exist.
  command.environment["XDG_CACHE_HOME"] = user.folder("cache");
  command.environment["XDG_DATA_HOME"] = user.folder("data");
  command.environment["SYCLCACHE_AHEAD"] = builds_ahead ? "on" : "off";
  if (cache != nullptr) {
    command = launched_by({paths::cli, "run", "--dir", cache->root, "--"}, command);
  }
  const Stack stack = program.device == Device::Cpu ? Stack::intel_cpu() : Stack::sid_gpu("dg2");
  const auto builds = [cache] {
    const Stats stats = cache != nullptr ? cache->stats() : Stats{};
    return stats.builds + stats.uncacheable;
  };
  const std::int64_t before = builds();
  const os::Stopwatch stopwatch;
  const os::ProcessResult result = run_ok(stack.wrap(command));
  const std::chrono::duration<double> taken = stopwatch.elapsed();
  if (result.output.find(program.success) == std::string::npos) {
    throw std::runtime_error(concat("its output is wrong: ", result.output, result.errors));
  }
  return {taken.count(), builds() - before};
}

template <class Value>
Value median_of(std::vector<FirstRun> runs, Value FirstRun::* figure) {
  std::ranges::sort(runs, {}, figure);
  return runs[runs.size() / 2].*figure;
}

/// Prints the program's row. Throws unless the first user builds and the second does not.
void measure(const Program& program, bool is_timed) {
  constexpr int timed_rounds = 5;
  std::vector<FirstRun> alone;
  std::vector<FirstRun> cold;
  std::vector<FirstRun> warm;
  for (int round = 0; round < (is_timed ? timed_rounds : 1); ++round) {
    const Cache cache;
    alone.push_back(is_timed ? first_run(program, nullptr, false) : FirstRun{});
    cold.push_back(first_run(program, &cache, is_timed));
    warm.push_back(first_run(program, &cache, is_timed));
    if (cold.back().builds == 0 || warm.back().builds != 0) {
      throw std::runtime_error(concat("it is not cached: it made ", cold.back().builds,
                                      " builds, and then ", warm.back().builds));
    }
  }
  std::printf("%s", concat("| ", program.name, " | ", program.work, " | ",
                           program.device == Device::Cpu ? "CPU" : "simulated DG2", " | ",
                           median_of(cold, &FirstRun::builds), " | ",
                           median_of(warm, &FirstRun::builds), " |")
                        .c_str());
  if (is_timed) {
    for (const auto* runs : {&alone, &cold, &warm}) {
      std::printf(" %.2f s |", median_of(*runs, &FirstRun::seconds));
    }
  }
  std::printf("\n");
}

int print_table(Arguments names) {
  const bool is_quick = std::erase(names, "--quick") > 0;
  const Scratch inputs;
  const std::vector<Program> programs = real_programs(inputs);
  for (const std::string& name : names) {
    if (std::ranges::find(programs, name, &Program::name) == programs.end()) {
      throw std::runtime_error(concat("there is no program or option '", printable(name),
                                      "'. See scripts/benchmark-programs --help."));
    }
  }
  std::printf(
      "| Program | Work | Device | Builds cold | Builds warm |%s\n|---|---|---|---|---|%s\n",
      is_quick ? "" : " Alone | Cold | Warm |", is_quick ? "" : "---|---|---|");
  int status = 0;
  for (const Program& program : programs) {
    try {
      if (names.empty() ? program.is_quick || !is_quick
                        : std::ranges::count(names, program.name) > 0) {
        measure(program, !is_quick);
      }
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s: %s\n", program.name.c_str(), error.what());
      status = 1;
    }
  }
  return status;
}

} // namespace
} // namespace syclcache::test

int main(int argc, char** argv) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  return syclcache::test::print_table({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "benchmark-programs: %s\n", error.what());
  return 2;
}
