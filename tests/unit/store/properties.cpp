// Tests that whatever is written to a store reads back unchanged.
#include "unit/properties.hpp"
#include "os/text.hpp"
#include "store/bookkeeping.hpp"
#include "store/counters.hpp"
#include "store/entry.hpp"
#include "store/eviction.hpp"
#include "store/history.hpp"
#include "store/store.hpp"
#include "support/files.hpp"

#include <map>
#include <set>

namespace syclcache::test {
namespace {

struct EmptyStore {
  Scratch scratch;
  std::string root = scratch / "root";
  Tree tree = Tree::open_or_create(root);

  os::File open(const char* name) const { return tree.open_bookkeeping(name); }
};

os::Duration any_duration(Random& random) {
  return os::Duration(random.any() >> (1 + random.below(63)));
}

Digest any_digest(Random& random) {
  return Digest::of(random.bytes(8));
}

auto members_of(const EntryDetails& details) {
  return std::tie(details.created, details.build_time, details.kernels, details.log,
                  details.program, details.compiler, details.replaces_refused, details.answers);
}

auto members_of(const Miss& miss) {
  return std::tie(miss.time, miss.finished, miss.program, miss.key, miss.key_fields,
                  miss.alternatives, miss.target, miss.working_folder, miss.include_folders,
                  miss.kernels, miss.obstacle, miss.obstacle_detail, miss.outcome, miss.reason);
}

} // namespace

TEST_CASE_METHOD(EmptyStore, "an entry comes back through each of its readers") {
  for_random_cases(150, [&](Random& random) {
    const Fields fields = any_fields(random);
    const Key key(encoded(fields));
    // The log moves the binary's start to both sides of the first page's end.
    const EntryDetails details{.created = os::Time(any_duration(random)),
                               .build_time = any_duration(random),
                               .kernels = some(random, 3, [&] { return any_bytes(random); }),
                               .log = any_bytes(random, 16'000),
                               .program = any_bytes(random),
                               .compiler = any_bytes(random),
                               .replaces_refused = random.one_in(2),
                               .answers = any_bytes(random)};
    const std::string binary = any_bytes(random, 600'000) + 'b';
    const std::string inputs = any_bytes(random, 20'000);
    const std::string bytes = encode_entry(key, details, binary, inputs);
    publish(tree, key.digest(), bytes, Existing::Replace, 0);

    const auto hit = Store(root, StoreAccess::Writable).find(key, false);
    REQUIRE(hit);
    REQUIRE((hit->binary == binary));
    REQUIRE(reinterpret_cast<std::uintptr_t>(hit->binary.data()) % alignof(std::max_align_t) == 0);
    REQUIRE((members_of(hit->details) == members_of(details)));

    const auto file = os::File::open(entry_path(root, key.digest()), os::Links::Refuse);
    REQUIRE((read_recorded_inputs(*file, bytes.size(), key.digest()) == inputs));
    REQUIRE_NOTHROW(verify_entry(*file, bytes.size(), key.digest()));

    EntryCheck check(std::nullopt, std::nullopt);
    for (std::string_view rest = bytes; !rest.empty();) {
      const std::string_view piece = rest.substr(0, random.size(bytes.size()));
      check.add(piece);
      rest.remove_prefix(piece.size());
    }
    REQUIRE(check.finish().key_digest == key.digest());
    for (const EntrySummary& summary :
         {read_entry_summary(*file, bytes.size(), key.digest()), check.summary()}) {
      REQUIRE(summary.key_fields == fields);
      REQUIRE((members_of(summary.details) == members_of(details)));
      REQUIRE(summary.binary_size == binary.size());
    }
    REQUIRE(std::remove(file->path().c_str()) == 0);
  });
}

TEST_CASE_METHOD(EmptyStore, "counters add up") {
  std::array<std::uint64_t, Counters::capacity> sums{};
  for_random_cases(200, [&](Random& random) {
    Counters increments;
    const std::size_t index = random.below(sums.size());
    sums[index] += increments[static_cast<Counter>(index)] = random.any() >> random.below(64);
    add_to_counters(tree, increments);
    const Counters read = read_counters(tree);
    for (std::size_t each = 0; each < sums.size(); ++each) {
      REQUIRE(read[static_cast<Counter>(each)] == sums[each]);
    }
    REQUIRE_FALSE(counters_are_damaged(open(counters_name)));
  });
}

TEST_CASE_METHOD(EmptyStore, "the usage table has what was last saved in each slot, and no more") {
  using Slots = std::map<unsigned, std::tuple<std::uint64_t, std::uint64_t, os::Time>>;
  Slots saved;
  for_random_cases(60, [&](Random& random) {
    UsageTable table(tree);
    Slots read;
    for (unsigned shard = 0; shard < shard_count; ++shard) {
      if (const auto usage = table[shard]) {
        read[shard] = {usage->bytes, usage->count, usage->oldest};
      }
    }
    REQUIRE((read == saved));
    // Neighbours are written together.
    for (auto place = random.below(shard_count); !random.one_in(5); place += random.below(3)) {
      const auto shard = static_cast<unsigned>(place % shard_count);
      const ShardUsage usage{random.any(), random.any(), os::Time(any_duration(random))};
      table.set(shard, usage);
      saved[shard] = {usage.bytes, usage.count, usage.oldest};
    }
    table.save();
    REQUIRE_FALSE(usage_is_damaged(open(usage_name)));
  });
}

TEST_CASE_METHOD(EmptyStore, "a ring has its latest records, and none that it was not given") {
  // A record near the end of the file can outlast any number of laps that turn before it.
  std::set<Digest> ever_given;
  std::map<std::string, std::size_t> ends;
  std::size_t written = 0;
  for_random_cases(150, [&](Random& random) {
    const std::string record = random.bytes(8) + any_bytes(random, max_ring_record_size - 8);
    append_to_ring(tree, misses_name, record);
    ever_given.insert(Digest::of(record));
    // With the most that a frame adds.
    ends[record] = written += record.size() + 24;
    std::erase_if(ends, [&](const auto& old) { return written - old.second > ring_size / 4; });

    const std::vector<std::string> records = read_ring(tree, misses_name);
    REQUIRE(std::ranges::all_of(
        records, [&](const auto& read) { return ever_given.contains(Digest::of(read)); }));
    REQUIRE(std::ranges::all_of(
        ends, [&](const auto& given) { return std::ranges::count(records, given.first) == 1; }));
    REQUIRE(open(misses_name).status().size <= ring_size);
    REQUIRE_FALSE(ring_is_damaged(open(misses_name)));
  });
}

TEST_CASE_METHOD(EmptyStore, "a miss comes back") {
  for_random_cases(150, [&](Random& random) {
    const auto text = [&] { return any_bytes(random) + '.'; };
    const Miss miss{.time = os::Time(any_duration(random)),
                    .finished = os::Time(any_duration(random)),
                    .program = any_bytes(random),
                    .key = random.one_in(4) ? std::nullopt : std::optional(any_digest(random)),
                    .key_fields = any_fields(random),
                    .alternatives = some(random, 2, [&] { return any_digest(random); }),
                    .target = any_bytes(random),
                    .working_folder = any_bytes(random),
                    .include_folders = some(random, 3, [&] { return Field{text(), text()}; }),
                    .kernels = some(random, 4, text),
                    .obstacle = static_cast<LookupProblem>(random.below(5)),
                    .obstacle_detail = any_bytes(random),
                    .outcome = static_cast<MissOutcome>(random.below(5)),
                    .reason = any_bytes(random)};
    tree.directory().remove_file(misses_name);
    record_miss(tree, miss);
    const std::vector<Miss> read = read_misses(tree);
    REQUIRE(read.size() == 1);
    REQUIRE((members_of(read[0]) == members_of(miss)));
  });
}

TEST_CASE_METHOD(EmptyStore, "removals come back, however many records they take") {
  for_random_cases(40, [&](Random& random) {
    const auto keys = some(random, 1200, [&] { return any_digest(random); });
    const auto remover = static_cast<RemovalCause>(random.below(2));
    tree.directory().remove_file(removals_name);
    record_removal(tree, remover, keys);
    const std::vector<Removal> read = read_removals(tree);
    const auto is_remembered = [&](const Digest& key) {
      return std::ranges::any_of(read, [&](const Removal& removal) {
        return removal.remover == remover && removal.includes(key);
      });
    };
    REQUIRE(std::ranges::all_of(keys, is_remembered));
    REQUIRE_FALSE(is_remembered(any_digest(random)));
  });
}

} // namespace syclcache::test
