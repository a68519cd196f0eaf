// Random histories of drivers, devices, limits and clocks. After each step, what has left the cache
// is compared with what the manual's rules select, as worked out here from the files' dates.
#include "cli_fixture.hpp"
#include "precompile_fixture.hpp"
#include "store/disk_tally.hpp"
#include "store/size_limit.hpp"
#include "store/use_time.hpp"
#include "support/random.hpp"

#include <map>
#include <ranges>
#include <set>

#include <sys/stat.h>

namespace syclcache::test {
namespace {

using std::chrono::days;

constexpr std::int64_t day = 86'400;
constexpr int kernel_count = 3;
constexpr const char* targets[] = {"intel_gpu_pvc", "intel_gpu_dg1"};
constexpr const char* drivers[] = {"100", "200", "99999"};
constexpr std::uint64_t limits[] = {block_size, 16 * block_size, 30 * block_size, 1 << 30};

struct Held {
  Digest key;
  std::string path;
  std::string kernel;
  std::string target;
  std::string driver;
  std::uint64_t size = 0;
  os::Time used;
  bool has_record = false;
};

using Contents = std::vector<Held>;
using Keys = std::set<std::string>;
using Rule = std::function<bool(const Held&)>;

std::uint64_t size_of(const Contents& entries) {
  DiskTally tally;
  for (const Held& entry : entries) {
    tally.add(entry.key, entry.size);
  }
  return tally.total();
}

class History {
public:
  /// `removals` counts the entries that each kind of step has removed.
  History(Random& random, std::map<std::string, std::size_t>& removals, bool is_tight)
      : random_(random), removals_(removals), is_shared_(random.one_in(3)), is_tight_(is_tight) {
    REQUIRE(::chmod(cache_.scratch.folder("cache").c_str(), is_shared_ ? 02770 : 0700) == 0);
    store();
  }

  void step() {
    constexpr void (History::* steps[])() = {
        &History::store, &History::store,     &History::store,  &History::store,
        &History::store, &History::pass_time, &History::use,    &History::set_limit,
        &History::prune, &History::prune,     &History::filter, &History::refill};
    before_ = contents();
    (this->*random_.pick(steps))();
  }

private:
  Contents contents() const {
    Contents entries;
    const Tree tree = Tree::open(cache_.root).value();
    for (unsigned index = 0; index < shard_count; ++index) {
      const auto shard = tree.scan(index);
      for (const StoredEntry& file : shard ? shard->entries : std::vector<StoredEntry>()) {
        const std::string path = entry_path(cache_.root, file.key);
        const EntrySummary summary = read_entry_summary(
            os::File::open(path, os::Links::Refuse).value(), file.size, file.key);
        const auto field = [&](const char* name) {
          return std::string(value_of(summary.key_fields, name));
        };
        entries.push_back({file.key, path, field("image"), field("target"), field("driver"),
                           file.size, os::status_of(path)->modified, summary.inputs_size != 0});
      }
    }
    return entries;
  }

  Keys those(const Rule& rule) const {
    Keys keys;
    for (const Held& entry : before_) {
      if (rule(entry)) {
        keys.insert(entry.key.hex());
      }
    }
    return keys;
  }

  Keys gone() const {
    return those([](const Held& entry) { return !exists(entry.path); });
  }

  void expect_gone(const std::string& step, const Rule& rule) {
    CAPTURE(step);
    REQUIRE(gone() == those(rule));
    removals_[step] += gone().size();
  }

  /// Gives the next process a limit, from a source at which it finds it.
  SizeLimit pick_limit() {
    const SizeLimit limit{limits[random_.below(std::size(limits) - (is_tight_ ? 1 : 0))],
                          random_.one_in(3)                ? LimitSource::Variable
                          : is_tight_ || random_.one_in(2) ? LimitSource::SiteFile
                                                           : LimitSource::Default};
    cache_.variables = {
        {"SYCLCACHE_MAX_SIZE", limit.source == LimitSource::Variable ? concat(limit.size) : ""}};
    const std::string file = cache_.scratch.write(
        "etc/syclcache/config.toml",
        limit.source == LimitSource::SiteFile ? concat("max_size = ", limit.size) : "");
    return proposed_limit(
        {.max_size = limit.source == LimitSource::Default ? 8ULL << 30 : limit.size,
         .max_size_source = limit.source,
         .max_size_file = limit.source == LimitSource::SiteFile ? file : ""});
  }

  /// Returns the limit under which a process with this setting removes entries, from all that the
  /// writers have proposed. In a private cache, the site's file overrules its own earlier values
  /// and the defaults before it.
  std::uint64_t limit_for(SizeLimit own) const {
    if (fixed_limit_ || (!is_shared_ && own.source == LimitSource::Variable)) {
      return fixed_limit_.value_or(own.size);
    }
    std::vector<SizeLimit> proposals = proposals_;
    if (own.source != LimitSource::Default) {
      proposals.push_back(own);
    }
    std::uint64_t largest = 0;
    bool is_overruled = false;
    for (const SizeLimit& proposal : std::views::reverse(proposals)) {
      if (proposal.source == LimitSource::Variable || !is_overruled) {
        largest = std::max(largest, proposal.size);
      }
      is_overruled |= !is_shared_ && proposal.source == LimitSource::SiteFile;
    }
    return largest;
  }

  /// A host with any driver, device, limit and clock stores an entry.
  void store() {
    const BuildRequest request{
        .image = Image::owning(ImageFormat::Source,
                               kernel_adding(static_cast<int>(random_.below(kernel_count))))};
    const Key key = make_key(
        request, TargetIdentity{Api::OpenCl, random_.pick(targets), random_.pick(drivers)});
    const std::string entry =
        encode_entry(key, {}, std::string(1 + random_.size(40'000), 'b'),
                     random_.one_in(8) ? std::string() : record_request(request));
    const SizeLimit own = pick_limit();
    const Tree tree = Tree::open_or_create(cache_.root);
    const auto published =
        publish(tree, key.digest(), entry, Existing::Keep, adopt_limit(tree, own)).publication;
    proposals_.push_back(own);
    if (published == Publication::Stored) {
      constexpr std::int64_t clock_errors[] = {0, 0, 0, 3 * day, -3 * day, -100 * day};
      make_older(entry_path(cache_.root, key.digest()), random_.pick(clock_errors));
    }
    Contents all = before_;
    all.push_back({.key = key.digest(), .size = entry.size()});
    if (published != Publication::Stored || size_of(all) <= limit_for(own)) {
      REQUIRE(gone().empty());
    }
    removals_["eviction"] += gone().size();
  }

  void pass_time() {
    // The odd hours keep every age away from the whole days that the rules name.
    const std::int64_t seconds = random_.pick(std::array{2, 20, 45, 45}) * day + 3600;
    for (const Held& entry : before_) {
      make_older(entry.path, seconds);
    }
  }

  void use() {
    if (!before_.empty()) {
      os::File::open(random_.pick(before_).path, os::Links::Refuse).value().touch();
    }
  }

  void set_limit() {
    if (is_tight_) {
      fixed_limit_ = limits[1 + random_.below(2)];
      cache_.json("limit", {concat(*fixed_limit_)});
    }
    cache_.json("clear", {"--dry-run"});
    REQUIRE(gone().empty());
  }

  /// Whether another driver was used on the entry's target a month after its own was used anywhere.
  static bool is_stale(const Held& entry, const Contents& all) {
    os::Time own_use = os::Time::min();
    for (const Held& other : all) {
      own_use = other.driver == entry.driver ? std::max(own_use, other.used) : own_use;
    }
    return std::ranges::any_of(all, [&](const Held& other) {
      return other.target == entry.target && other.driver != entry.driver &&
             !is_dated_as_unused(other.used) &&
             std::min(other.used, os::now()) - days(30) >= own_use;
    });
  }

  /// Returns the keys of those that do not fit the limit, beside the ones that were used later.
  static Keys surplus_of(Contents entries, std::uint64_t limit) {
    std::ranges::sort(entries, std::greater(),
                      [](const Held& entry) { return std::pair(entry.used, entry.key); });
    Keys surplus;
    Contents newer;
    for (const Held& entry : entries) {
      const bool fits = size_of({entry}) <= limit;
      if (fits) {
        newer.push_back(entry);
      }
      if (!fits || size_of(newer) > limit) {
        surplus.insert(entry.key.hex());
      }
    }
    return newer.size() * 2 < entries.size() ? Keys() : surplus;
  }

  os::ProcessResult script(const std::string& name, const Arguments& arguments) const {
    os::Command command = launched_by({concat(paths::cli, '-', name), "--dir", cache_.root},
                                      clean_command(cache_.scratch, arguments));
    command.environment.insert(cache_.variables.begin(), cache_.variables.end());
    return run(command);
  }

  /// The nightly script, or the verb with one rule.
  void prune() {
    const SizeLimit own = pick_limit();
    const auto kind = random_.below(4);
    const Arguments rule = kind == 0   ? Arguments{"--older-than", "60d"}
                           : kind == 1 ? Arguments{}
                                       : Arguments{"--stale"};
    const auto is_selected = [&](const Held& entry) {
      return kind == 0 ? entry.used < os::now() - days(60) : kind > 1 && is_stale(entry, before_);
    };
    const bool is_nightly = random_.one_in(2);
    const os::ProcessResult result =
        is_nightly ? script("nightly", rule) : cache_.cli("prune", rule);
    CAPTURE(result);
    Contents rest = before_;
    std::erase_if(rest, is_selected);
    const Keys surplus = is_nightly || rule.empty() ? surplus_of(rest, limit_for(own)) : Keys();
    expect_gone(rule.empty() ? "limit" : rule.front(), [&](const Held& entry) {
      return is_selected(entry) || surplus.contains(entry.key.hex());
    });
  }

  void filter() {
    pick_limit();
    const std::string target = random_.pick(targets);
    cache_.json("prune", {"--target", target, "--older-than", "10d"});
    expect_gone("filter", [&](const Held& entry) {
      return entry.target == target && entry.used < os::now() - days(10);
    });
  }

  /// The real ocloc stands for the driver that is installed now.
  void refill() {
    const SizeLimit own = pick_limit();
    const std::string target = random_.pick(targets);
    const std::int64_t builds = cache_.stats().builds;
    // Under a tight limit it fails for want of room, and must then have removed nothing.
    const os::ProcessResult result =
        script("refill", {"--target", target, "--ocloc", debian_ocloc});
    CAPTURE(result);
    if (cache_.stats().builds > builds) {
      proposals_.push_back(own);
    }
    if (!result.succeeded()) {
      REQUIRE_THAT(result.errors, contains("syclcache limit"));
      REQUIRE(gone().empty());
      ++removals_["refill with no room"];
      return;
    }
    const Contents after = contents();
    Contents all = after;
    std::ranges::copy_if(before_, std::back_inserter(all),
                         [](const Held& entry) { return !exists(entry.path); });
    const auto has_record_for = [&](const Held& entry, const std::string& place) {
      return std::ranges::any_of(after, [&](const Held& other) {
        return other.kernel == entry.kernel && other.target == place && other.has_record &&
               !is_stale(other, all);
      });
    };
    expect_gone("refill", [&](const Held& entry) {
      return is_stale(entry, all) && has_record_for(entry, entry.target);
    });
    for (const Held& entry : before_) {
      REQUIRE((!entry.has_record || std::ranges::any_of(after, [&](const Held& other) {
        return other.kernel == entry.kernel && other.target == target && other.has_record;
      })));
    }
  }

  Random& random_;
  std::map<std::string, std::size_t>& removals_;
  Cache cache_;
  bool is_shared_;
  /// Whether nobody ever has a limit that the entries cannot reach.
  bool is_tight_;
  std::vector<SizeLimit> proposals_;
  std::optional<std::uint64_t> fixed_limit_;
  Contents before_;
};

} // namespace

TEST_CASE("In random histories, upkeep removes what its rules select and nothing else") {
  need_installed(debian_ocloc);
  Random random;
  std::map<std::string, std::size_t> removals;
  const std::string kinds[] = {"eviction", "limit",  "--older-than",       "--stale",
                               "filter",   "refill", "refill with no room"};
  const auto has_seen_all = [&] {
    return std::ranges::all_of(kinds, [&](const std::string& kind) { return removals[kind] > 0; });
  };
  for (int round = 0; round < 40 && (is_long_mode() || !has_seen_all()); ++round) {
    History history(random, removals, round % 2 == 0);
    for (int step = 0; step < 70; ++step) {
      CAPTURE(round, step);
      history.step();
    }
  }
  CHECK(has_seen_all());
}

} // namespace syclcache::test
