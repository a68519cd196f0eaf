#include "unit/faults/cache_folder.hpp"

#include "admin/own_store.hpp"
#include "admin/prune.hpp"
#include "os/bytes.hpp"
#include "store/entry.hpp"
#include "store/work_file.hpp"
#include "support/catch.hpp"

#include <filesystem>

#include <unistd.h>

namespace syclcache::test {
namespace {

const Key& cached_key(int number) {
  static std::map<int, Key> keys;
  return (keys.contains(number) ? keys.find(number)
                                : keys.emplace(number, key_number(number)).first)
      ->second;
}

} // namespace

std::string code_number(int number) {
  return std::string(5000, static_cast<char>('a' + number));
}

RequestOutcome ask_for_code(const Settings& settings, int number,
                            const std::function<void()>& while_building) {
  ScriptedBuilder builder;
  builder.binary = code_number(number);
  builder.while_building = while_building;
  BuildResult result = Cache(settings).get_or_build(request_number(number), some_gpu(), builder);
  return {std::move(result), builder.program};
}

void store_old_entries(const std::string& root, const Numbers& numbers) {
  const Settings settings = settings_for(root);
  for (const int number : numbers) {
    REQUIRE(ask_for_code(settings, number).result.stored);
    make_older(path_of_entry(root, number), std::int64_t{7200} * (entry_count - number));
  }
  // The usage table learns of the dates.
  admin::prune_cache(*admin::open_store(root), {}, false);
}

std::string path_of_entry(const std::string& root, int number) {
  return entry_path(root, cached_key(number).digest());
}

void damage_entry(const std::string& root, int number) {
  flip_byte(path_of_entry(root, number), code_number(number).size());
}

void leave_dead_builder(const std::string& root, int number) {
  const Digest key = key_number(number).digest();
  const std::string tag = host_tag(Tree::open(root)->directory());
  const std::string shard = concat(root, "/v1/", shard_name(shard_of(key)), '/');
  write_file(shard + lease_name(key, 0), tag + " 77 5\n");
  write_file(shard + temporary_name(key, tag), "half an entry");
}

CacheContents::CacheContents(const std::string& root) {
  for (int number = 0; number < entry_count; ++number) {
    const Key& key = cached_key(number);
    if (const auto file = os::File::open(entry_path(root, key.digest()), os::Links::Refuse)) {
      try {
        const std::uint64_t size = file->status().size;
        verify_entry(*file, size, key.digest());
        const bool is_right = read_entry(*file, size, key).binary == code_number(number);
        (is_right ? sound : damaged).insert(number);
      } catch (const FormatError&) {
        damaged.insert(number);
      }
    }
  }
}

Numbers lost(const Numbers& before, const Numbers& after) {
  Numbers missing;
  std::ranges::set_difference(before, after, std::inserter(missing, missing.end()));
  return missing;
}

void require_stale_files_are_removed(const std::string& root) {
  const std::vector<std::string> stale_files = work_files_of(root);
  if (stale_files.empty()) {
    return;
  }
  for (const std::string& file : stale_files) {
    // Far from the hour after which any work file goes, but more than an empty lease is given.
    make_older(concat(root, '/', file), 61);
  }
  const admin::Pruning pruning = admin::prune_cache(*admin::open_store(root), {}, false);
  REQUIRE(pruning.errors == std::vector<std::string>());
  REQUIRE(pruning.removed == 0);
  REQUIRE(work_files_of(root) == std::vector<std::string>());
}

CacheFolder::CacheFolder()
    : Scratch(::access("/dev/shm", W_OK) == 0 ? "/dev/shm"
                                              : std::filesystem::temp_directory_path()) {}

CacheCopy::CacheCopy(const CacheFolder& original) {
  namespace fs = std::filesystem;
  for (const auto& item : fs::recursive_directory_iterator(original.path())) {
    const std::string copy = path() + item.path().string().substr(original.path().size());
    if (item.is_directory()) {
      fs::create_directory(copy, item.path());
    } else {
      fs::copy_file(item.path(), copy);
      fs::last_write_time(copy, item.last_write_time());
    }
  }
}

} // namespace syclcache::test
