// Maintenance of caches that are larger than one batch.
#include "admin/listing.hpp"
#include "admin/own_store.hpp"
#include "admin/prune.hpp"
#include "store/entry.hpp"
#include "store/store.hpp"
#include "support/catch.hpp"
#include "support/interception.hpp"
#include "unit/scripted_builder.hpp"

#include <map>

#include <unistd.h>

namespace syclcache::test {
namespace {

constexpr int entry_count = 1500;

/// Entries of seven sizes, of which those with odd numbers were last used a day ago.
struct FilledCache {
  Scratch scratch;
  std::string root = scratch / "root";

  FilledCache() {
    const Tree tree = Tree::open_or_create(root);
    for (int number = 0; number < entry_count; ++number) {
      const Key key = key_number(number);
      publish(tree, key.digest(), encode_entry(key, {}, std::string(1 + number % 7, 'x'), ""),
              Existing::Keep, 0);
      make_older(entry_path(root, key.digest()), number % 2 == 0 ? 0 : 86'400);
    }
  }
};

std::map<std::string_view, int> calls_of(const std::function<void()>& work) {
  std::map<std::string_view, int> calls;
  const Interception interception([&calls](std::string_view call) {
    ++calls[call];
    return 0;
  });
  work();
  return calls;
}

std::vector<Digest> keys_of(std::span<const StoredEntry> entries) {
  std::vector<Digest> keys(entries.size());
  std::ranges::transform(entries, keys.begin(), &StoredEntry::key);
  return keys;
}

} // namespace

TEST_CASE_METHOD(FilledCache, "a long list is in order, with ties settled by key") {
  std::vector<StoredEntry> expected = entries_of(root);
  std::ranges::sort(expected, {}, &StoredEntry::key);
  CHECK(keys_of(admin::select_entries(root, {.order = admin::SortOrder::Key}).entries) ==
        keys_of(expected));

  std::ranges::stable_sort(expected, std::greater(), &StoredEntry::size);
  CHECK(keys_of(admin::select_entries(root, {.order = admin::SortOrder::Size}).entries) ==
        keys_of(expected));

  std::ranges::reverse(expected);
  expected.resize(1100);
  const admin::Query last{.order = admin::SortOrder::Size, .reverse = true, .limit = 1100};
  CHECK(keys_of(admin::select_entries(root, last).entries) == keys_of(expected));
}

TEST_CASE_METHOD(FilledCache, "a long list reads each entry once, and only while it is wanted") {
  const admin::Selection selection = admin::select_entries(root, {});
  std::vector<Digest> expected = keys_of(selection.entries);
  REQUIRE(::unlink(entry_path(root, expected[5]).c_str()) == 0);
  expected.erase(expected.begin() + 5);

  const bool wants_all = GENERATE(true, false);
  std::vector<Digest> shown;
  auto calls = calls_of([&] {
    admin::render_entries(
        selection, [](const admin::DescribedEntry& entry) { return entry.file.key; },
        [&](std::span<const Digest> keys) {
          shown.insert(shown.end(), keys.begin(), keys.end());
          return wants_all;
        });
  });
  REQUIRE((shown.size() == expected.size()) == wants_all);
  expected.resize(shown.size());
  CHECK(shown == expected);
  CHECK(calls["read"] == std::ssize(shown));
}

TEST_CASE_METHOD(
    FilledCache,
    "pruning by age looks at each entry once, and opens only those that may be profiles") {
  const auto catalog = admin::open_store(root);
  admin::Pruning result;
  auto calls = calls_of([&] {
    result = admin::prune_cache(*catalog, {.used_before = os::now() - std::chrono::hours(1)}, true);
  });
  CHECK(result.removed == entry_count / 2);
  CHECK(calls["status_at"] == entry_count);
  CHECK(calls["read"] <= 10);
}

TEST_CASE("an entry's check does not depend on the pieces that it comes in") {
  const Key key = key_number(0);
  std::string binary;
  while (binary.size() < 5000) {
    binary += concat(binary.size());
  }
  std::string entry = encode_entry(key, {}, binary, "inputs");
  const std::size_t piece_size = GENERATE(1, 120, 1000, 3000, 100'000);
  const auto check_in_pieces = [&] {
    EntryCheck check(entry.size(), key.digest());
    for (std::size_t offset = 0; offset < entry.size(); offset += piece_size) {
      check.add(std::string_view(entry).substr(offset, piece_size));
    }
    check.finish();
  };
  CHECK_NOTHROW(check_in_pieces());
  entry[entry.size() / 2] ^= 1;
  CHECK_THROWS_WITH(check_in_pieces(), contains("checksum of the binary"));
}

} // namespace syclcache::test
