#pragma once

#include "os/bytes.hpp"
#include "os/text.hpp"
#include "store/layout.hpp"
#include "store/store.hpp"
#include "support/cache.hpp"
#include "support/catch.hpp"
#include "support/paths.hpp"

#include <elf.h>

namespace syclcache::test {

struct Sample {
  std::string kernel = "add";
  std::string device = "Big GPU";
  std::string driver = "1.0";
  std::size_t binary_size = 100;
  std::int64_t age_seconds = 0;
  std::string program;
  /// Whether the binary passes for a finished program for an Intel GPU.
  bool is_machine_code = false;
};

inline std::string binary_of(const Sample& sample) {
  std::string binary(sample.binary_size, 'b');
  if (sample.is_machine_code) {
    const Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                            .e_type = ET_REL,
                            .e_machine = 205,
                            .e_shoff = sizeof(Elf64_Ehdr),
                            .e_shentsize = sizeof(Elf64_Shdr),
                            .e_shnum = 1};
    const std::string start = concat(bytes_of(header), bytes_of(Elf64_Shdr{.sh_type = 0xff000011}));
    binary.replace(0, start.size(), start);
  }
  return binary;
}

/// Stores an entry as a program would have, with no driver.
inline ListedEntry add_entry(const Cache& cache, const Sample& sample = {}) {
  const Key key = make_key({.image = Image::owning(ImageFormat::Source, sample.kernel)},
                           DeviceIdentity{.name = sample.device, .driver_version = sample.driver});
  const EntryDetails details{
      os::now(), std::chrono::seconds(2), {sample.kernel}, "a\033[2Jlog", sample.program};
  const std::string entry = encode_entry(key, details, binary_of(sample), "in");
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
