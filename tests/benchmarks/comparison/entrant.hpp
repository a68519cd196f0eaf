#pragma once

#include "series.hpp"
#include "support/cache.hpp"

#include <memory>

namespace syclcache::benchmark {

/// A device and an API on which DPC++ programs run.
struct Platform {
  std::string name;
  test::Stack stack;
  std::string device_selector;
  /// A simulated GPU builds kernels and cannot run them. Its driver has a cache of its own.
  bool is_gpu = false;

  static Platform cpu();
  static Platform gpu_level_zero();
  static Platform gpu_opencl();
  static std::vector<Platform> all();

  /// The program that uses so many of its 100 images, as far as this platform can.
  test::Arguments many_images(int count) const;
  /// The program whose three kernels take the compiler as long as real ones do.
  test::Arguments large_kernels() const;
};

/// Like many_kernels, with 256 kernels in one image. A brief run makes do with many_kernels.
std::string large_image_program(bool brief);

enum class CacheKind { None, Dpcpp, Driver, Ours };

std::string name_of(CacheKind kind);

/// One kind of cache on one platform, with the other kinds off. It is empty at first.
class Entrant {
public:
  Entrant(Platform platform, CacheKind kind);

  CacheKind kind() const { return kind_; }
  /// Its root is the folder of whichever kind this is.
  const test::Cache& cache() const { return *cache_; }

  /// Through `syclcache run`, if the cache is ours.
  os::Command command(const test::Arguments& program, const os::Environment& variables = {}) const;

  /// Throws unless a cache keeps files now, and none is kept without one.
  void check_is_in_use() const;

private:
  Platform platform_;
  CacheKind kind_;
  std::shared_ptr<test::Cache> cache_;
};

/// Those that the platform has, with ours last.
std::vector<CacheKind> kinds_on(const Platform& platform);

using Meter = std::function<double(const os::Command&)>;

/// Runs the program once to fill the cache, and is then measured on hits. Ours throws if it builds.
Contender warm(const Entrant& entrant, const test::Arguments& program, const Meter& meter);

/// Is measured on a new, empty cache each time.
Contender cold(const Platform& platform, CacheKind kind, const test::Arguments& program,
               const Meter& meter);

} // namespace syclcache::benchmark
