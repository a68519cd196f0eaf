#include "entrant.hpp"

#include "os/text.hpp"
#include "support/paths.hpp"
#include "timing.hpp"

#include <stdexcept>

namespace syclcache::benchmark {

Platform Platform::cpu() {
  return {"Intel CPU", test::Stack::intel_cpu(), "opencl:cpu"};
}

Platform Platform::gpu_level_zero() {
  return {"simulated GPU, Level Zero", test::Stack::sid_gpu("pvc"), "level_zero:gpu", true};
}

Platform Platform::gpu_opencl() {
  return {"simulated GPU, OpenCL", test::Stack::sid_gpu("pvc"), "opencl:gpu", true};
}

std::vector<Platform> Platform::all() {
  return {cpu(), gpu_level_zero(), gpu_opencl()};
}

test::Arguments Platform::many_images(int count) const {
  test::Arguments program = {test::test_program("many_kernels"), concat(count)};
  if (is_gpu) {
    program.emplace_back("1");
  }
  return program;
}

test::Arguments Platform::large_kernels() const {
  test::Arguments program = {test::test_program("forms_stripped")};
  if (is_gpu) {
    program.emplace_back("--build-only");
  }
  return program;
}

std::string large_image_program(bool brief) {
  const std::string path = concat(test::paths::programs_dir, "/one_large_image");
  if (!brief && !test::exists(path)) {
    throw std::runtime_error(path + " is missing. Build the target benchmark_programs.");
  }
  return brief ? test::test_program("many_kernels") : path;
}

std::string name_of(CacheKind kind) {
  constexpr const char* names[] = {"no cache", "DPC++'s cache", "driver's cache", "syclcache"};
  return names[static_cast<int>(kind)];
}

Entrant::Entrant(Platform platform, CacheKind kind)
    : platform_(std::move(platform)), kind_(kind), cache_(std::make_shared<test::Cache>()) {
  cache_->variables["ONEAPI_DEVICE_SELECTOR"] = platform_.device_selector;
  if (kind == CacheKind::Ours) {
    cache_->variables["SYCLCACHE_AHEAD"] = "on";
  } else if (kind == CacheKind::Dpcpp) {
    cache_->variables.insert({{"SYCL_CACHE_PERSISTENT", "1"}, {"SYCL_CACHE_DIR", cache_->root}});
  } else if (kind == CacheKind::Driver) {
    // The driver does not create its folder.
    cache_->root = cache_->scratch.folder("cache");
    cache_->variables.insert({{"NEO_CACHE_PERSISTENT", "1"}, {"NEO_CACHE_DIR", cache_->root}});
  }
}

os::Command Entrant::command(const test::Arguments& program,
                             const os::Environment& variables) const {
  test::Arguments after_dashes = program;
  after_dashes.insert(after_dashes.begin(), "--");
  os::Command command = kind_ == CacheKind::Ours ? cache_->command("run", after_dashes)
                                                 : test::clean_command(cache_->scratch, program);
  command.environment.insert(cache_->variables.begin(), cache_->variables.end());
  for (const auto& [name, value] : variables) {
    command.environment[name] = value;
  }
  return platform_.stack.wrap(std::move(command));
}

void Entrant::check_is_in_use() const {
  const bool strays = !test::files_under(cache_->scratch / "home/.cache").empty();
  if (strays || test::files_under(cache_->root).empty() != (kind_ == CacheKind::None)) {
    throw std::runtime_error(
        concat("the run with ", name_of(kind_), " on ", platform_.name, " used other caches"));
  }
}

std::vector<CacheKind> kinds_on(const Platform& platform) {
  using enum CacheKind;
  return platform.is_gpu ? std::vector{None, Dpcpp, Driver, Ours} : std::vector{None, Dpcpp, Ours};
}

Contender warm(const Entrant& entrant, const test::Arguments& program, const Meter& meter) {
  const os::Command command = entrant.command(program);
  if (entrant.kind() != CacheKind::None) {
    timed_run(command);
  }
  const auto builds = [entrant] {
    return entrant.kind() == CacheKind::Ours ? entrant.cache().stats().builds : 0;
  };
  return {name_of(entrant.kind()), [=, builds_at_first = builds()] {
            const double cost = meter(command);
            if (builds() != builds_at_first) {
              throw std::runtime_error("syclcache built something in a warm run");
            }
            return cost;
          }};
}

Contender cold(const Platform& platform, CacheKind kind, const test::Arguments& program,
               const Meter& meter) {
  return {name_of(kind), [=] {
            const Entrant entrant(platform, kind);
            const double cost = meter(entrant.command(program));
            entrant.check_is_in_use();
            return cost;
          }};
}

} // namespace syclcache::benchmark
