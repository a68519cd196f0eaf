// The choice of parts, and the faults that no real driver shows on demand.
#include "cache/parts.hpp"
#include "image/spirv.hpp"
#include "support/catch.hpp"
#include "support/random.hpp"
#include "unit/scripted_builder.hpp"
#include "unit/spirv_modules.hpp"

#include <filesystem>

namespace syclcache::test {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t kernel_count = 64;

/// A compiler whose binary is the SPIR-V itself.
struct CopyingBuilder final : Builder {
  const BuildRequest* request = nullptr;
  bool succeeds = true;
  std::string program;

  bool load(Entry entry) override {
    program = entry.binary;
    return true;
  }
  bool build(std::string_view /*salt*/) override {
    program = request->image->bytes();
    return succeeds;
  }
  BuildProduct read_back() override { return {Buffer(program), spirv_kernel_names(program)}; }
};

const DeviceProfile& cutting_gpu() {
  static const DeviceProfile device{.identity = some_gpu().identity, .quirks = &intel_gpu_quirks};
  return device;
}

BuildResult build_image(Cache& cache) {
  const BuildRequest request{.image =
                                 Image::owning(ImageFormat::Spirv, spirv::kernels(kernel_count))};
  CopyingBuilder builder;
  builder.request = &request;
  return cache.get_or_build(request, cutting_gpu(), builder, {}, {OnMiss::BuildOrDefer});
}

/// One run of a program whose build was deferred.
class Run final : public PartedProgram {
public:
  explicit Run(Cache& cache) : PartedProgram(build_image(cache).deferred, cache, cutting_gpu()) {}

  void use(std::size_t kernel) {
    const Code code = code_for(kernel);
    REQUIRE(code.report.succeeded());
    REQUIRE(std::ranges::count(spirv_kernel_names(code.as<std::string>()),
                               spirv::kernel_name(kernel)) == 1);
  }

  std::function<bool(const BuildRequest&)> compiles = [](const BuildRequest&) { return true; };
  bool is_short_of_memory = false;
  int builds = 0;

private:
  Code fetch(const BuildRequest& request, const OnMiss& on_miss) override {
    CopyingBuilder builder;
    builder.request = &request;
    builder.succeeds = compiles(request) && !is_short_of_memory;
    const BuildResult report = cache().get_or_build(request, cutting_gpu(), builder, {}, on_miss);
    builds += builder.compilation() ? 1 : 0;
    return {report, std::make_shared<std::string>(builder.program), is_short_of_memory};
  }
};

struct Cost {
  /// The first run's time, in units of the time for the whole image.
  double time = 0;
  /// The number of binaries that a second run loads.
  int loads = 0;
};

/// Simulates a program that asks for kernels in an order that is spread over the image.
Cost cost_of_using(std::size_t used, std::size_t kernels, os::Duration fixed, os::Duration each,
                   bool loads_slowly) {
  const std::chrono::duration<double> whole = fixed + (static_cast<std::int64_t>(kernels) * each);
  PartGrowth growth(kernels, loads_slowly);
  std::vector<bool> is_built(kernels);
  Cost cost;
  for (std::size_t step = 0; step < used; ++step) {
    const std::size_t kernel = step * 37 % kernels;
    if (is_built[kernel]) {
      continue;
    }
    const std::optional<std::size_t> wanted = growth.next_depth();
    if (!wanted) {
      return {cost.time + 1, 1};
    }
    KernelRange range{0, kernels};
    for (std::size_t depth = *wanted; depth > 0 && range.size() > 1; --depth) {
      range = range.halves()[range.halves()[0].contains(kernel) ? 0 : 1];
    }
    std::int64_t count = 0;
    for (const std::size_t other : range.kernels()) {
      count += is_built[other] ? 0 : 1;
      is_built[other] = true;
    }
    growth.add_part(count, fixed + (count * each));
    cost = {cost.time + ((fixed + (count * each)) / whole), cost.loads + 1};
  }
  return cost;
}

} // namespace

TEST_CASE("a program that uses every kernel pays at most a fifth more") {
  const std::size_t kernels = GENERATE(16, 64, 100, 256, 1000);
  const auto fixed = GENERATE(15ms, 25ms, 38ms);
  const auto each = GENERATE(12ms, 50ms, 500ms);
  const bool loads_slowly = GENERATE(false, true);
  CAPTURE(kernels, fixed.count(), each.count(), loads_slowly);
  const Cost cost = cost_of_using(kernels, kernels, fixed, each, loads_slowly);
  CHECK(cost.time <= 1.2);
  CHECK((!loads_slowly || cost.loads <= 5));
}

TEST_CASE("a program that uses a few kernels pays for those alone") {
  const bool loads_slowly = GENERATE(false, true);
  CHECK(cost_of_using(3, 100, 17ms, 49ms, loads_slowly).time < 0.05);
  CHECK(cost_of_using(2, 64, 38ms, 60ms, loads_slowly).time < 0.06);
  CHECK(cost_of_using(loads_slowly ? 16 : 30, 200, 38ms, 150ms, loads_slowly).time < 0.2);
}

TEST_CASE("whatever runs came before, a run that repeats one builds nothing, in any order") {
  const Scratch scratch;
  Cache cache(settings_for(scratch / "cache"));
  Random random;
  for (int round = 0; round < 30; ++round) {
    std::vector<std::size_t> kernels(random.size(kernel_count) + 1);
    std::ranges::generate(kernels, [&random] { return random.below(kernel_count); });
    Run first(cache);
    std::ranges::for_each(kernels, [&first](std::size_t kernel) { first.use(kernel); });
    std::ranges::reverse(kernels);
    Run second(cache);
    std::ranges::for_each(kernels, [&second](std::size_t kernel) { second.use(kernel); });
    REQUIRE(second.builds == 0);

    // A large part leaves out kernels whose own parts may go at any time.
    for (const StoredEntry& entry : entries_of(scratch / "cache")) {
      if (random.one_in(3)) {
        std::filesystem::remove(entry_path(scratch / "cache", entry.key));
      }
    }
  }
}

TEST_CASE("a damaged part is counted once and replaced") {
  const Scratch scratch;
  Cache cache(settings_for(scratch / "cache"));
  Run(cache).use(5);
  flip_byte(entry_path(scratch / "cache", entries_of(scratch / "cache").at(0).key), 200);
  for (const int builds : {1, 0}) {
    Run run(cache);
    run.use(5);
    CHECK(run.builds == builds);
  }
  CHECK(counters_of(scratch / "cache")[Counter::Corrupt] == 1);
}

TEST_CASE("if a part fails to build, the whole serves all kernels and all later runs") {
  const Scratch scratch;
  Cache cache(settings_for(scratch / "cache"));
  Run run(cache);
  run.compiles = [](const BuildRequest& request) { return !request.part; };
  run.use(5);
  run.use(6);
  CHECK(run.builds == 2);
  CHECK(build_image(cache).outcome == Outcome::Hit);
}

TEST_CASE("if the whole fails too, it is not tried again, and the next run is not deferred") {
  const Scratch scratch;
  Cache cache(settings_for(scratch / "cache"));
  Run run(cache);
  run.compiles = [](const BuildRequest&) { return false; };
  CHECK(run.code_for(5).report.outcome == Outcome::BuildFailed);
  CHECK(run.code_for(6).report.outcome == Outcome::BuildFailed);
  CHECK(run.builds == 2);
  CHECK(build_image(cache).outcome == Outcome::Built);
}

TEST_CASE("a lack of memory fails one kernel, and is not remembered") {
  const Scratch scratch;
  Cache cache(settings_for(scratch / "cache"));
  Run run(cache);
  run.is_short_of_memory = true;
  CHECK(run.code_for(5).report.outcome == Outcome::BuildFailed);
  run.is_short_of_memory = false;
  run.use(5);
  CHECK(run.builds == 2);
  CHECK(build_image(cache).outcome == Outcome::Deferred);
}

TEST_CASE("an image is built whole if that has to replace an entry") {
  const Scratch scratch;
  Cache rebuilding(settings_for(scratch / "cache", {{"mode", "rebuild"}}));
  CHECK(build_image(rebuilding).outcome == Outcome::Built);

  flip_byte(entry_path(scratch / "cache", entries_of(scratch / "cache").at(0).key), 200);
  Cache cache(settings_for(scratch / "cache"));
  CHECK(build_image(cache).outcome == Outcome::Built);
  CHECK(build_image(cache).outcome == Outcome::Hit);
}

} // namespace syclcache::test
