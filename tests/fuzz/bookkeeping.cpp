// The small files beside a store's entries, and the other binary files that have no target of
// their own. The first line of the input says which.
#include "store/bookkeeping.hpp"
#include "admin/driver/items.hpp"
#include "fuzz/harness/scratch.hpp"
#include "fuzz/harness/target.hpp"
#include "os/compression.hpp"
#include "os/text.hpp"
#include "precompile/files/program_files.hpp"
#include "store/counters.hpp"
#include "store/eviction.hpp"
#include "store/history.hpp"
#include "store/profile.hpp"
#include "store/work_file.hpp"

#include <algorithm>
#include <climits>

namespace syclcache::fuzz {
namespace {

const Tree& scratch_tree() {
  static const Tree tree = Tree::open_or_create(scratch_folder() + "/store");
  return tree;
}

const Tree& tree_with(std::string_view name, std::string_view bytes) {
  const Tree& tree = scratch_tree();
  scratch_file(concat("store/", tree_name, '/', name), bytes);
  return tree;
}

/// With the checksum that the ring gives it.
const Tree& tree_with_record(const char* name, std::string_view record) {
  const Tree& tree = tree_with(name, "");
  append_to_ring(tree, name, record);
  return tree;
}

void fuzz_ring(std::string_view bytes) {
  const Tree& tree = tree_with(misses_name, bytes);
  expect(total_size(read_ring(tree, misses_name)) <= bytes.size(), "records do not overlap");
  read_misses(tree);
  append_to_ring(tree, misses_name, "record");
  const os::File file = tree.open_bookkeeping(misses_name);
  expect(!ring_is_damaged(file) && file.status().size <= std::max(ring_size, bytes.size()),
         "a write mends the ring, and keeps to its size");
}

void fuzz_miss(std::string_view fields) {
  const std::vector<Miss> misses = read_misses(tree_with_record(misses_name, compress(fields)));
  if (!misses.empty()) {
    const Miss& miss = misses.front();
    record_miss(tree_with(misses_name, ""), miss);
    const std::vector<Miss> again = read_misses(scratch_tree());
    expect(again.size() == 1 && again[0].time == miss.time && again[0].key == miss.key &&
               again[0].alternatives == miss.alternatives && again[0].outcome == miss.outcome,
           "a miss reads back");
  }
}

void fuzz_profile(std::string_view fields) {
  Profile profile;
  profile.merge_older(
      attempt([&] { return decode_profile(compress(fields)); }).value_or(Profile()));
  expect(decode_profile(encode_profile(profile)).steps.size() == profile.steps.size(),
         "a profile reads back");
}

void fuzz_removal(std::string_view record) {
  for (const Removal& removal : read_removals(tree_with_record(removals_name, record))) {
    expect(removal.time >= os::Time() && (removal.half_keys.size() + 2) * 8 == record.size(),
           "a removal is its time, its remover and its keys");
  }
}

void fuzz_usage(std::string_view bytes) {
  const Tree& tree = tree_with(usage_name, bytes);
  const ShardUsage usage{.bytes = block_size, .count = 1};
  const bool had_junk = usage_is_damaged(tree.open_bookkeeping(usage_name));
  {
    UsageTable table(tree);
    table.set(1, usage);
    table.save();
  }
  const UsageTable table(tree);
  expect(table[1] && table[1]->bytes == usage.bytes, "a slot reads back among any others");
  expect(had_junk || !usage_is_damaged(tree.open_bookkeeping(usage_name)), "a write adds no junk");
}

void fuzz_counters(std::string_view bytes) {
  const Tree& tree = tree_with(counters_name, bytes);
  Counters increments;
  increments[Counter::Hits] = 1;
  Counters sum = read_counters(tree);
  add_to_counters(tree, increments);
  expect(read_counters(tree) == (sum += increments), "counting goes on from whatever was read");
}

void fuzz_lease(std::string_view bytes) {
  const Tree& tree = tree_with(concat("00/", lease_name(Digest(), 0)), bytes);
  expect(find_stale_files(tree.scan(0).value()).empty() ||
             bytes.starts_with(host_tag(tree.directory())),
         "a new lease is no litter, unless this host knows that its holder is dead");
}

void fuzz_file_name(std::string_view name) {
  if (const auto parsed = parse_name(0, name)) {
    expect(name.starts_with(entry_name(parsed->key)) && name.find('/') == std::string_view::npos,
           "a name of ours starts with its key");
  }
  for (const std::string_view folder : {std::string_view(), name.substr(0, 2)}) {
    if (const auto key = admin::driver::item_key(folder, name)) {
      expect(admin::driver::item_name(*key) == name && admin::driver::item_folder(*key) == folder,
             "the key of a driver's item gives its path back");
    }
  }
}

void fuzz_driver_item(std::string_view bytes) {
  const StoredEntry item;
  scratch_file("driver/" + admin::driver::item_name(item.key), bytes);
  const auto described =
      admin::driver::describe_item(os::Directory::open(scratch_folder() + "/driver").value(), item);
  expect(described && described->summary.has_value() == described->problem.empty() &&
             !described->unreadable,
         "an item is listed, or is said to be damaged");
}

void fuzz_loader_cache(std::string_view bytes) {
  for (const auto& [name, path] : parse_loader_cache(bytes)) {
    expect(name.size() < PATH_MAX && path.size() < PATH_MAX, "a path is one that can be opened");
  }
}

void fuzz_bookkeeping(std::string_view input) {
  dispatch(input, {{"ring", fuzz_ring},
                   {"miss", fuzz_miss},
                   {"profile", fuzz_profile},
                   {"removal", fuzz_removal},
                   {"usage", fuzz_usage},
                   {"counters", fuzz_counters},
                   {"lease", fuzz_lease},
                   {"name", fuzz_file_name},
                   {"driver", fuzz_driver_item},
                   {"loader", fuzz_loader_cache}});
}

const FuzzTarget bookkeeping_target("bookkeeping", fuzz_bookkeeping);

} // namespace
} // namespace syclcache::fuzz
