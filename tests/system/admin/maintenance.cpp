#include "system/entries.hpp"

#include <filesystem>

namespace syclcache::test {

TEST_CASE("A root that does not exist is an empty cache, and stays absent") {
  const Cache cache;
  for (const Arguments& words : {Arguments{"list"},
                                 {"verify", "--repair"},
                                 {"prune"},
                                 {"clear"},
                                 {"stats", "--zero"},
                                 {"config"},
                                 {"env"}}) {
    CHECK(cache.json(words[0], {words.begin() + 1, words.end()})["schema"].integer() == 1);
  }
  CHECK_FALSE(exists(cache.root));
}

TEST_CASE("A root that is a file is refused with the remedy") {
  const Cache cache;
  write_file(cache.root, "mine");
  for (const char* verb : {"list", "verify", "prune", "clear", "stats"}) {
    const auto result = cache.cli(verb);
    CHECK(result.status == 2);
    CHECK_THAT(result.errors, contains("--dir"));
  }
  CHECK(read_file(cache.root) == "mine");
}

TEST_CASE("list filters, sorts and limits") {
  const Cache cache;
  const auto a = add_entry(cache, {.kernel = "_ZTSN3app4GemmIfEE", .age_seconds = 100}).key;
  const auto b = add_entry(cache, {.device = "CPU", .binary_size = 9000, .age_seconds = 9000}).key;
  const auto keys = [&](const Arguments& arguments) {
    Arguments found;
    for (const Json& entry : cache.json("list", arguments)["entries"].items()) {
      found.push_back(entry["key"].text());
    }
    return found;
  };
  CHECK(keys({}) == Arguments{a, b});
  CHECK(keys({"--sort", "size"}) == Arguments{b, a});
  CHECK(keys({"--sort", "kernel"}) == Arguments{b, a});
  CHECK(keys({"--reverse", "--limit", "1"}) == Arguments{b});
  CHECK(keys({"--kernel", "app::gemm"}) == Arguments{a});
  CHECK(keys({"--device", "cpu"}) == Arguments{b});
  CHECK(keys({"--older-than", "1h"}) == Arguments{b});
  CHECK(keys({"--newer-than=1h"}) == Arguments{a});
  CHECK(keys({"--api", "level_zero"}).empty());
  CHECK(keys({"--api", "Level-Zero"}).empty());
  CHECK(keys({"--target", "GPU"}).empty());
  CHECK_THAT(cache.cli("list").output, contains("app::Gemm<float>"));
}

TEST_CASE("Text from entries is harmless on a terminal and valid in JSON") {
  const Cache cache;
  const auto entry = add_entry(cache, {.kernel = "k\033[31m\xff\""});
  CHECK_THAT(cache.cli("list").output, contains("k\\x1b[31m\\xff"));
  CHECK_THAT(cache.cli("show", {entry.key}).output, contains("a\\x1b[2Jlog") && !contains("\033"));
  CHECK(cache.json("show", {entry.key})["kernels"].items()[0].text() == "k\033[31m\xef\xbf\xbd\"");
}

TEST_CASE("show takes a prefix that only one key has") {
  const Cache cache;
  std::map<char, Arguments> by_first_digit;
  for (int index = 0; index < 17; ++index) {
    const std::string key = add_entry(cache, {.kernel = concat(index)}).key;
    by_first_digit[key[0]].push_back(key);
  }
  for (const auto& [digit, keys] : by_first_digit) {
    CHECK(cache.json("show", {keys[0].substr(0, 12)})["key"].text() == keys[0]);
    const auto result = cache.cli("show", {std::string(1, digit)});
    CHECK(result.status == (keys.size() > 1 ? 2 : 0));
    CHECK_THAT(result.output + result.errors, contains(keys.back()));
  }
  CHECK(cache.cli("show", {std::string(32, '0')}).status == 2);
  CHECK(cache.cli("show", {"../x"}).status == 2);
}

TEST_CASE("verify finds damage anywhere, and a repair removes just that entry") {
  const Cache cache;
  const auto good = add_entry(cache, {.kernel = "good"});
  const auto bad = add_entry(cache);
  for (std::uint64_t offset = bad.size - 1; offset < bad.size; offset -= 23) {
    flip_byte(bad.path, offset);
    CHECK(cache.cli("verify").status == 1);
    flip_byte(bad.path, offset);
  }
  CHECK(cache.cli("verify").status == 0);
  write_file(bad.path, "");
  CHECK_THAT(cache.cli("list").output, contains("damaged"));
  CHECK(cache.json("verify", {"--repair"})["repaired"].integer() == 1);
  CHECK_FALSE(exists(bad.path));
  CHECK(exists(good.path));
  CHECK(cache.litter().empty());
}

TEST_CASE("Litter and junk bookkeeping are not damage, and are cleaned up") {
  const Cache cache;
  const std::string lease = add_entry(cache).path + ".lease.";
  write_file(lease + "0", "abandoned");
  make_older(lease + "0", 7200);
  write_file(lease + "1", "in use on another host");
  const std::string usage = cache.root + "/v1/" + usage_name;
  write_file(usage, "junk");
  CHECK(cache.json("verify")["litter"].integer() == 1);
  CHECK(read_file(usage) == "junk");
  const Arguments words = GENERATE(Arguments{"verify", "--repair"}, Arguments{"prune"});
  CHECK(cache.json(words[0], {words.begin() + 1, words.end()})["litter"].integer() == 1);
  CHECK_FALSE(exists(lease + "0"));
  CHECK(exists(lease + "1"));
  CHECK(read_file(usage).size() == std::size_t{shard_count} * 32);
}

TEST_CASE("prune removes exactly the least recently used") {
  Cache cache;
  std::vector<ListedEntry> entries(10);
  for (int index = 0; index < 10; ++index) {
    entries[index] = add_entry(
        cache, {.kernel = concat(index), .binary_size = 100'000, .age_seconds = 3600LL * index});
  }
  CHECK(cache.json("prune")["removed"].integer() == 0);
  CHECK(cache.json("prune", {"--max-size", "0"})["removed"].integer() == 0);
  CHECK(cache.json("prune", {"--max-size", "150K", "--dry-run"})["removed"].integer() == 9);
  CHECK(cache.json("prune", {"--older-than", "7.5h"})["removed"].integer() == 2);
  cache.variables["SYCLCACHE_MAX_SIZE"] = "450K";
  const auto size = cache.json("prune")["size"].integer();
  for (int index = 0; index < 10; ++index) {
    CHECK(exists(entries[index].path) == (index < 4));
  }
  CHECK(cache.json("stats")["size"].integer() == size);
  CHECK(cache.stats().evictions == 6);
  CHECK(cache.json("stats", {"--zero"})["evictions"].integer() == 0);
}

TEST_CASE("prune --stale removes what a driver made that has long given way to another") {
  const Cache cache;
  const auto current = add_entry(cache, {.driver = "26.10.1"});
  const auto old = add_entry(cache, {.driver = "26.9.7", .age_seconds = 60});
  const auto other_device =
      add_entry(cache, {.device = "CPU", .driver = "3.1", .age_seconds = 9'000'000});
  CHECK(cache.json("prune", {"--stale"})["removed"].integer() == 0);
  CHECK(cache.json("prune", {"--stale-after", "0", "--dry-run"})["removed"].integer() == 1);
  make_older(old.path, 9'000'000);
  CHECK(cache.json("prune", {"--stale"})["removed"].integer() == 1);
  CHECK_FALSE(exists(old.path));
  CHECK(exists(current.path));
  CHECK(exists(other_device.path));
}

TEST_CASE("clear removes only our own files and follows no link") {
  const Cache cache;
  const auto entry = add_entry(cache);
  const std::string name(30, 'a');
  const std::string outside = cache.scratch.write("outside/" + name, read_file(entry.path));
  std::filesystem::create_symlink(cache.scratch / "outside",
                                  cache.root + (entry.key.starts_with("00") ? "/v1/01" : "/v1/00"));
  write_file(entry.path + ".notes", "mine");
  CHECK(cache.json("clear")["removed"].integer() == 1);
  CHECK(exists(outside));
  CHECK(exists(entry.path + ".notes"));
}

TEST_CASE("Another program's tree with names like ours is left as it is") {
  const Cache cache;
  const std::string name = "v1/ab/" + std::string(30, 'c');
  write_file(cache.root + '/' + name, "not an entry");
  CHECK_THAT(cache.cli("run", {"true"}).errors, contains("another program's files"));
  cache.json("clear");
  cache.json("prune", {"--max-size", "1"});
  cache.json("verify", {"--repair"});
  cache.json("stats", {"--zero"});
  CHECK(files_under(cache.root) == Arguments{name});
}

TEST_CASE("Entries that are replaced and removed during a walk are not damage") {
  const Cache cache;
  add_entry(cache);
  os::Command loop = clean_command(cache.scratch, {"sh", "-c", R"(
    trap 'touch ended' EXIT; set -e
    for round in 1 2 3 4 5 6 7 8; do
      "$0" verify; "$0" list; "$0" verify --repair; "$0" prune --max-size 60K
    done)",
                                                   paths::cli});
  loop.environment["SYCLCACHE_DIR"] = cache.root;
  os::ChildProcess maintenance(loop);
  const Tree tree = Tree::open_or_create(cache.root);
  for (std::size_t round = 0; !exists(cache.scratch / "ended"); ++round) {
    const Key key = make_key({.options = concat(round % 20)}, DeviceIdentity{});
    publish(tree, key.digest(), encode_entry(key, {}, std::string(1 + round % 999, 'b'), ""),
            Existing::Replace, 100'000);
  }
  const auto result = maintenance.wait(patience);
  INFO(result);
  CHECK(result.succeeded());
  CHECK_THAT(result.output, !contains("  damaged") && !contains("(removed)"));
}

} // namespace syclcache::test
