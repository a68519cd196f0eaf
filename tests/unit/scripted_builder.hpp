#pragma once

// What the unit tests of the store and of the get-or-build path share.
#include "cache/cache.hpp"
#include "config/load.hpp"
#include "os/text.hpp"
#include "store/layout.hpp"
#include "support/files.hpp"

#include <functional>

namespace syclcache::test {

inline BuildRequest request_number(int number) {
  return {.image = Image::owning(ImageFormat::Source, concat("kernel void k", number, "() {}"))};
}

inline DeviceProfile some_gpu() {
  return {.identity = {.vendor = "Intel",
                       .name = "Graphics",
                       .driver_version = "26.27.039122",
                       .compiler = "1111",
                       .target = "intel_gpu_pvc"}};
}

inline Key key_number(int number) {
  return make_key(request_number(number), some_gpu().identity);
}

/// The defaults, but for the root and the given values.
inline Settings settings_for(const std::string& root, SettingValues values = {}) {
  values.emplace("dir", root);
  return load_configuration({}, values).settings;
}

/// A compiler that makes what it is told to, for faults that no real driver shows on demand.
struct ScriptedBuilder final : Builder {
  std::string binary = "machine code";
  bool succeeds = true;
  std::function<bool(std::string_view)> accepts = [](std::string_view) { return true; };
  std::function<void()> while_building = [] {};

  int builds = 0;
  /// The code that the host program ends up with.
  std::string program;

  bool load(Entry entry) override {
    const bool accepted = accepts(entry.binary);
    program = accepted ? entry.binary : "";
    return accepted;
  }

  bool build(std::string_view /*salt*/) override {
    ++builds;
    while_building();
    program = succeeds ? binary : "";
    return succeeds;
  }

  BuildProduct read_back() override { return {Buffer(binary), {"k"}, "a warning"}; }
};

/// One request in a process of its own, as far as the cache can tell.
inline Outcome ask(const Settings& settings, ScriptedBuilder& builder, int number = 0) {
  return Cache(settings).get_or_build(request_number(number), some_gpu(), builder).outcome;
}

inline Outcome ask(const Settings& settings, int number = 0) {
  ScriptedBuilder builder;
  return ask(settings, builder, number);
}

inline Counters counters_of(const std::string& root) {
  return read_counters(*Tree::open(root));
}

inline std::vector<StoredEntry> entries_of(const std::string& root) {
  std::vector<StoredEntry> entries;
  const auto tree = Tree::open(root);
  for (unsigned index = 0; tree && index < shard_count; ++index) {
    if (const auto shard = tree->scan(index)) {
      entries.insert(entries.end(), shard->entries.begin(), shard->entries.end());
    }
  }
  return entries;
}

/// Leases and temporary files.
inline std::vector<std::string> work_files_of(const std::string& root) {
  std::vector<std::string> files = files_under(root);
  std::erase_if(files, [](const std::string& file) {
    return file.find(".lease.") == std::string::npos && file.find(".tmp.") == std::string::npos;
  });
  return files;
}

} // namespace syclcache::test
