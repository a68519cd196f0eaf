#pragma once

#include "support/command.hpp"
#include "support/json.hpp"
#include "support/stack.hpp"

namespace syclcache::test {

struct Stats {
  std::int64_t hits = 0;
  std::int64_t misses = 0;
  std::int64_t builds = 0;
  std::int64_t stores = 0;
  std::int64_t corrupt = 0;
  std::int64_t rejected = 0;
  std::int64_t uncacheable = 0;
  std::int64_t evictions = 0;
  std::int64_t built_ahead = 0;
  std::int64_t used_ahead = 0;
};

struct ListedEntry {
  std::string key;
  std::string path;
  std::uint64_t size = 0;
};

/// A cache in a scratch folder, seen as a user sees it: through the `syclcache` command.
struct Cache {
  Scratch scratch;
  /// It does not exist at first.
  std::string root = scratch / "cache";
  /// Added to the environment of every command.
  os::Environment variables;
  /// Has commands name the root by its variable and not by --dir, so that other caches count too.
  bool is_configured = false;

  ~Cache();

  /// Waits for those that other processes store, as on PoCL. cli() does so first, and run_ok()
  /// last.
  void wait_for_entries() const;

  /// `syclcache VERB --dir ROOT ARGUMENTS...`, as a clean_command().
  os::Command command(const std::string& verb, const Arguments& arguments = {}) const;
  os::ProcessResult cli(const std::string& verb, const Arguments& arguments = {}) const;

  /// What the verb prints with --json. Throws unless it succeeds.
  Json json(const std::string& verb, Arguments arguments = {}) const;

  /// `syclcache run -- PROGRAM...` on that driver.
  os::Command run_command(const Stack& stack, Arguments program) const;

  /// Runs run_command(). Throws unless it succeeds.
  os::ProcessResult run_ok(const Stack& stack, Arguments program) const;

  Stats stats() const;
  std::vector<ListedEntry> entries() const;

  /// The leases and temporary files in the root, which belong to work in progress.
  std::vector<std::string> litter() const;
};

} // namespace syclcache::test
