#pragma once

#include "os/text.hpp"
#include "store/draft.hpp"
#include "store/layout.hpp"
#include "store/store.hpp"
#include "support/cache.hpp"
#include "support/catch.hpp"
#include "support/paths.hpp"

namespace syclcache::test {

struct Sample {
  std::string kernel = "add";
  std::string device = "Big GPU";
  std::string driver = "1.0";
  std::size_t binary_size = 100;
  std::int64_t age_seconds = 0;
  std::string program;
};

/// Stores an entry as a program would have, with no driver.
inline ListedEntry add_entry(const Cache& cache, const Sample& sample = {}) {
  const Key key = make_key({.image = Image::owning(ImageFormat::Source, sample.kernel)},
                           DeviceIdentity{.name = sample.device, .driver_version = sample.driver});
  const EntryDetails details{
      os::now(), std::chrono::seconds(2), {sample.kernel}, "a\033[2Jlog", sample.program};
  const std::string entry = encode_entry(key, details, std::string(sample.binary_size, 'b'), "in");
  publish(Tree::open_or_create(cache.root), key.digest(), entry, Existing::Replace, 0);
  const std::string path = entry_path(cache.root, key.digest());
  make_older(path, sample.age_seconds);
  return {key.digest().hex(), path, entry.size()};
}

/// Runs a shell script in which $0 is the command under test.
inline os::ProcessResult run_script(const Cache& cache, const std::string& script) {
  os::Command command = clean_command(cache.scratch, {"sh", "-c", script, paths::cli});
  command.environment["SYCLCACHE_DIR"] = cache.root;
  return run(command);
}

} // namespace syclcache::test
