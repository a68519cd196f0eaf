// Tests that eviction keeps a store within its size limit.
#include "store/store.hpp"
#include "support/catch.hpp"
#include "support/interception.hpp"
#include "unit/scripted_builder.hpp"

#include <thread>

#include <unistd.h>

namespace syclcache::test {
namespace {

void store(const Tree& tree, int number, std::uint64_t max_size, std::size_t size = 100) {
  const Key key = key_number(number);
  publish(tree, key.digest(), encode_entry(key, {}, std::string(size, 'x'), ""), Existing::Keep,
          max_size);
}

/// Returns the store's size as `du` would count it, without the bookkeeping files.
std::uint64_t disk_use(const std::string& root) {
  std::uint64_t size = 0;
  for (const StoredEntry& entry : entries_of(root)) {
    size += disk_size(entry.size);
  }
  for (unsigned shard = 0; shard < shard_count; ++shard) {
    size += exists(concat(root, "/v1/", shard_name(shard))) ? block_size : 0;
  }
  return size;
}

bool has(const std::string& root, int number) {
  return exists(entry_path(root, key_number(number).digest()));
}

} // namespace

TEST_CASE("a store stays within its limit and keeps what was used last") {
  const Scratch scratch;
  const std::string root = scratch / "root";
  const Tree tree = Tree::open_or_create(root);
  for (int number = 0; number < 100; ++number) {
    store(tree, number, 0);
    make_older(entry_path(root, key_number(number).digest()), 100'000 - number);
  }
  // The table is rebuilt from the files, and then goes out of date through hits.
  REQUIRE(::unlink(concat(root, "/v1/", usage_name).c_str()) == 0);
  store(tree, 100, 0);
  for (int number = 0; number < 10; ++number) {
    REQUIRE(Store(root, StoreAccess::Writable).find(key_number(number), true));
  }

  const std::uint64_t limit = disk_use(root);
  for (int number = 101; number < 140; ++number) {
    store(tree, number, limit);
    REQUIRE(disk_use(root) <= limit);
    REQUIRE(disk_use(root) >= limit - 4 * block_size);
  }
  for (int number = 0; number < 140; ++number) {
    CAPTURE(number);
    if (number < 35 || number >= 70) {
      CHECK(has(root, number) == (number < 10 || number >= 70));
    }
  }
}

TEST_CASE("an evicting write looks at a small part of a large store") {
  const Scratch scratch;
  const std::string root = scratch / "root";
  const Tree tree = Tree::open_or_create(root);
  constexpr int count = 5000;
  for (int number = 0; number < count; ++number) {
    store(tree, number, 0);
  }
  const std::uint64_t limit = disk_use(root);
  int examined = 0;
  {
    const Interception interception([&](std::string_view call) {
      examined += call == "status_at" ? 1 : 0;
      return 0;
    });
    for (int number = count; number < count + 200; ++number) {
      store(tree, number, limit);
    }
  }
  CHECK(examined / 200 < 60);
  CHECK(disk_use(root) <= limit);
}

TEST_CASE("a write removes few entries of a full shard, unless it needs their room") {
  const Scratch scratch;
  const Tree tree = Tree::open_or_create(scratch / "root");
  // Eviction reads no entry, so any names of one shard will do.
  int stored = 0;
  const auto store_in_first_shard = [&](std::size_t size, std::uint64_t max_size) {
    Digest key = key_number(stored++).digest();
    key.bytes[0] = 0;
    return publish(tree, key, std::string(size, 'x'), Existing::Keep, max_size).evictions;
  };
  while (stored < 400) {
    store_in_first_shard(100, 0);
  }
  const std::uint64_t limit = disk_use(scratch / "root");
  CHECK(store_in_first_shard(100, limit) == 8);
  // A tenth of the shard, in one walk.
  CHECK(store_in_first_shard(30 * block_size, limit) == 39);
  CHECK(disk_use(scratch / "root") <= limit);

  for (int more = 0; more < 650; ++more) {
    store_in_first_shard(100, 0);
  }
  // A fiftieth of 1,006, or the walks would cost each write more as the shard grows.
  CHECK(store_in_first_shard(100, disk_use(scratch / "root") - 8 * block_size) == 20);
}

TEST_CASE("a store shrinks towards a limit that was lowered") {
  const Scratch scratch;
  const std::string root = scratch / "root";
  const Tree tree = Tree::open_or_create(root);
  constexpr std::uint64_t limit = 100'000;
  for (int number = 0; number < 400; ++number) {
    store(tree, number, number < 100 ? 0 : limit);
  }
  CHECK(disk_use(root) <= limit);
}

TEST_CASE("many writers at the limit keep near it and leave no stale files") {
  const Scratch scratch;
  const std::string root = scratch / "root";
  const Tree tree = Tree::open_or_create(root);
  constexpr std::uint64_t limit = 500'000;
  {
    std::vector<std::jthread> writers(8);
    for (int count = 0; std::jthread & writer : writers) {
      writer = std::jthread([&tree, first = 1000 * count++] {
        for (int number = first; number < first + 150; ++number) {
          store(tree, number, limit, 100 + number % 7 * 3000);
        }
      });
    }
  }
  CHECK(disk_use(root) <= limit * 12 / 10);
  CHECK(disk_use(root) >= limit / 2);
  CHECK(work_files_of(root).empty());
}

TEST_CASE("an entry larger than the limit is reported, and evicts nothing") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root", {{"max_size", "64K"}});
  ask(settings);
  ScriptedBuilder builder;
  builder.binary = std::string(70'000, 'x');
  const BuildResult result = Cache(settings).get_or_build(request_number(1), some_gpu(), builder);
  CHECK(result.outcome == Outcome::Built);
  CHECK_THAT(result.reason, contains("size limit of 64 KiB"));
  CHECK(counters_of(settings.dir)[Counter::TooLarge] == 1);
  CHECK(has(settings.dir, 0));
  CHECK_FALSE(has(settings.dir, 1));
}

TEST_CASE("eviction removes nothing but entries") {
  const Scratch scratch;
  const std::string root = scratch / "root";
  const Tree tree = Tree::open_or_create(root);
  const std::string name = entry_name(key_number(-1).digest());
  const std::string elsewhere = scratch.write("elsewhere/" + name, "precious");
  const std::string notes = scratch.write("root/v1/01/notes.txt", "precious");
  REQUIRE(::symlink((scratch / "elsewhere").c_str(), (root + "/v1/00").c_str()) == 0);
  make_older(elsewhere, 100'000);
  make_older(notes, 100'000);
  const Settings settings = settings_for(root, {{"max_size", "20K"}});
  for (int number = 0; number < 600; ++number) {
    ask(settings, number);
  }
  CHECK(files_under(scratch / "elsewhere") == std::vector{name});
  CHECK(exists(notes));
  CHECK(entries_of(root).size() <= 4);
}

} // namespace syclcache::test
