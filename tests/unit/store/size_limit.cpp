// Tests whose size limit a store is kept to, and by whose clock its entries age.
#include "store/size_limit.hpp"
#include "admin/own_store.hpp"
#include "admin/prune.hpp"
#include "support/catch.hpp"
#include "unit/scripted_builder.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace syclcache::test {
namespace {

using enum LimitSource;

constexpr std::int64_t seconds_per_day = 86'400;
constexpr std::uint64_t small = 16 * block_size;
constexpr std::uint64_t large = 1000 * block_size;

struct LimitedStore {
  Scratch scratch;
  std::string root = scratch.folder("root");
  int stored = 0;

  Settings under(SizeLimit limit) const {
    Settings settings = settings_for(root);
    settings.max_size = limit.size;
    settings.max_size_source = limit.source;
    if (limit.source == SiteFile || limit.source == UserFile) {
      settings.max_size_file = concat("file ", static_cast<int>(limit.source), ' ', limit.file);
    }
    return settings;
  }

  void store(int count, SizeLimit limit) {
    while (count-- > 0) {
      ask(under(limit), stored++);
    }
  }

  std::string path(int number) const { return entry_path(root, key_number(number).digest()); }
  std::uint64_t limit_for(SizeLimit limit) const { return limit_in_force(under(limit)).size; }
};

} // namespace

TEST_CASE("a size limit knows which kind of source it is from") {
  const Scratch scratch;
  os::Environment variables = {{"HOME", scratch / "home"}, {"XDG_CONFIG_DIRS", scratch / "site"}};
  const auto source = [&] { return load_configuration(variables).settings.max_size_source; };
  CHECK(source() == Default);
  variables["SYCL_CACHE_MAX_SIZE"] = "8192";
  CHECK(source() == Default);
  CHECK_THAT(load_configuration(variables).warnings.at(0), contains("is 8 KiB to DPC++"));
  variables["SYCL_CACHE_MAX_SIZE"] = "8000000000";
  CHECK(source() == Inherited);
  scratch.write("site/syclcache/config.toml", "max_size = '1G'");
  CHECK(source() == SiteFile);
  scratch.write("home/.config/syclcache/config.toml", "max_size = '1G'");
  CHECK(source() == UserFile);
  variables["SYCLCACHE_MAX_SIZE"] = "1G";
  CHECK(source() == Variable);
}

TEST_CASE("a process that lacks the variable does not shrink the store") {
  LimitedStore store;
  store.store(20, {GENERATE(large, std::uint64_t{0}), Variable});
  const SizeLimit weaker{small, GENERATE(Default, Inherited, SiteFile, UserFile)};
  CHECK(store.limit_for(weaker) != small);
  store.store(20, weaker);
  CHECK(entries_of(store.root).size() == 40);
}

TEST_CASE("in a private store a config file lowers the limit, and a variable for its own run") {
  LimitedStore store;
  store.store(20, {large, Default});
  store.store(1, {small, Variable});
  CHECK(entries_of(store.root).size() < 21);
  CHECK(store.limit_for({small / 2, Default}) == large);

  LimitedStore other;
  other.store(1, {large, GENERATE(Default, SiteFile, UserFile)});
  CHECK(other.limit_for({small, UserFile}) == small);
  other.store(1, {small, UserFile});
  CHECK(other.limit_for({large, Default}) == small);
}

TEST_CASE("another site's file does not lower the limit, and an edit of the same one does") {
  LimitedStore store;
  store.store(1, {large, SiteFile, 1});
  CHECK(store.limit_for({small, SiteFile, 2}) == large);
  CHECK(store.limit_for({small, SiteFile, 1}) == small);
}

TEST_CASE("a config file lowers the limit as far as the largest that a variable has had") {
  LimitedStore store;
  store.store(1, {large, UserFile});
  store.store(1, {2 * small, Variable});
  CHECK(store.limit_for({3 * small, UserFile}) == 3 * small);
  CHECK(store.limit_for({small, UserFile}) == 2 * small);
}

TEST_CASE("no member of a shared store lowers its limit") {
  LimitedStore store;
  REQUIRE(::chmod(store.root.c_str(), 02770) == 0);
  store.store(20, {large, Default});
  store.store(20, {small, Variable});
  CHECK(entries_of(store.root).size() == 40);
  CHECK(store.limit_for({small, Variable}) == large);
}

TEST_CASE("a fixed limit yields to nobody") {
  LimitedStore store;
  record_limit(Tree::open_or_create(store.root), {small, Fixed});
  store.store(40, {large, Variable});
  CHECK(entries_of(store.root).size() <= 10);
  CHECK(store.limit_for({block_size, Variable}) == small);
}

TEST_CASE("a store that has lost its limit, or never had one, keeps its size") {
  LimitedStore store;
  store.store(40, {large, Variable});
  const std::string record = concat(store.root, "/v1/", limit_name);
  if (GENERATE(false, true)) {
    flip_byte(record, 1);
  } else {
    REQUIRE(::unlink(record.c_str()) == 0);
  }
  if (GENERATE(false, true)) {
    REQUIRE(::unlink(concat(store.root, "/v1/", usage_name).c_str()) == 0);
  }
  CHECK(store.limit_for({small, SiteFile}) > 40 * block_size);
  store.store(40, {small, SiteFile});
  CHECK(entries_of(store.root).size() >= 35);
}

TEST_CASE("an entry that is dated ahead of our clock counts as recent, and keeps its date") {
  LimitedStore store;
  store.store(10, {large, Variable});
  for (int number = 1; number < 10; ++number) {
    make_older(store.path(number), seconds_per_day);
  }
  make_older(store.path(0), -GENERATE(2, 300) * seconds_per_day);
  const os::Time dated = os::status_of(store.path(0))->modified;
  CHECK(ask(store.under({large, Variable}), 0) == Outcome::Hit);
  const auto catalog = admin::open_store(store.root);
  const os::Time two_days_ago = os::now() - std::chrono::days(2);
  CHECK(admin::prune_cache(*catalog, {.used_before = two_days_ago}, false).removed == 0);
  CHECK(admin::prune_cache(*catalog, {.max_size = 12 * block_size}, false).removed > 0);
  store.store(20, {12 * block_size, Variable});
  REQUIRE(exists(store.path(0)));
  CHECK(os::status_of(store.path(0))->modified == dated);
}

TEST_CASE("a host whose clock is ahead judges ages by the file system's") {
  LimitedStore store;
  store.store(2, {large, Variable});
  make_older(store.path(0), 31 * seconds_per_day);
  const os::Time now = os::now() + std::chrono::days(40);
  const admin::Pruning result =
      admin::prune_cache(*admin::open_store(store.root),
                         {.used_before = now - std::chrono::days(30), .now = now}, false);
  CHECK_FALSE(exists(store.path(0)));
  CHECK(exists(store.path(1)));
  CHECK_THAT(result.notes.at(0), contains("40 d ahead"));
}

} // namespace syclcache::test
