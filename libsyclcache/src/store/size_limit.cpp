#include "store/size_limit.hpp"

#include "os/bytes.hpp"
#include "os/log.hpp"
#include "store/bookkeeping_file.hpp"
#include "store/layout.hpp"
#include "store/torn_read.hpp"
#include "store/usage.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>

namespace syclcache {
namespace {

/// After this we write without the lock. A raise that is lost is made again at the next write.
constexpr std::chrono::milliseconds limit_lock_patience{100};

struct LimitRecord {
  std::uint64_t size;
  std::uint64_t source;
  std::uint64_t check;

  std::uint64_t compute_check() const {
    return Digest::of(bytes_of(*this).substr(0, offsetof(LimitRecord, check))).half();
  }
};

std::optional<SizeLimit> read_limit(const os::File& file) {
  return retry_torn_read([&file]() -> std::optional<SizeLimit> {
    std::string content(sizeof(LimitRecord), '\0');
    file.read_at(content, 0);
    const auto record = ByteReader(content).read<LimitRecord>();
    if (record.check != record.compute_check() ||
        record.source > static_cast<std::uint64_t>(LimitSource::Fixed)) {
      return std::nullopt;
    }
    return SizeLimit{record.size, static_cast<LimitSource>(record.source)};
  });
}

void write_limit(const os::File& file, SizeLimit limit) {
  LimitRecord record{limit.size, static_cast<std::uint64_t>(limit.source)};
  record.check = record.compute_check();
  file.write_at(bytes_of(record), 0);
}

std::uint64_t larger_limit(std::uint64_t one, std::uint64_t other) {
  return one == 0 || other == 0 ? 0 : std::max(one, other);
}

std::uint64_t counted_size(const Tree& tree) {
  std::uint64_t size = 0;
  for (const std::string& name : tree.directory().names()) {
    const auto index = name.size() == 2 ? parse_unsigned(name, 16) : std::nullopt;
    try {
      const auto shard = index ? tree.scan(static_cast<unsigned>(*index)) : std::nullopt;
      size += shard ? usage_of(shard->entries).disk_size() : 0;
    } catch (const std::system_error& error) {
      // Nothing can be evicted from such a shard either.
      log::debug(error.what());
    }
  }
  return size;
}

/// Stands in for a record that an earlier release did not write, or that was deleted. Writers keep
/// a store near its limit, so one that is far larger than the proposal has had another limit.
SizeLimit presumed_limit(SizeLimit proposed, std::uint64_t used) {
  const bool is_far_larger = proposed.size != 0 && used > proposed.size + proposed.size / 8;
  return is_far_larger ? SizeLimit{used, LimitSource::Variable} : proposed;
}

bool prevails(SizeLimit proposed, SizeLimit recorded, const Tree& tree) {
  return tree.is_private() && proposed.source >= recorded.source;
}

/// Returns what the record is to say once a writer has made its proposal.
SizeLimit merged_limit(SizeLimit proposed, SizeLimit recorded, const Tree& tree) {
  if (recorded.source == LimitSource::Fixed) {
    return recorded;
  }
  // A variable may have been set for one run, so it lowers the limit for that run only.
  const bool is_variable =
      proposed.source == LimitSource::Variable || proposed.source == LimitSource::Inherited;
  if (prevails(proposed, recorded, tree) && !is_variable) {
    return proposed;
  }
  return {larger_limit(proposed.size, recorded.size), std::max(proposed.source, recorded.source)};
}

std::optional<SizeLimit> recorded_limit(const Tree& tree) {
  const os::Directory directory = tree.directory();
  const auto status = directory.status_of(limit_name);
  const auto file = status && status->kind == os::FileKind::Regular
                        ? directory.open_file(limit_name, os::Access::Read)
                        : std::nullopt;
  return file ? read_limit(*file) : std::nullopt;
}

SizeLimit limit_for(const Settings& settings, bool writes) {
  const SizeLimit proposed = proposed_limit(settings);
  const auto tree = settings.dir.empty() ? std::nullopt : Tree::open(settings.dir);
  if (!tree) {
    return proposed;
  }
  const auto record = recorded_limit(*tree);
  const SizeLimit recorded = record ? *record : presumed_limit(proposed, counted_size(*tree));
  if (prevails(proposed, recorded, *tree)) {
    return proposed;
  }
  // A default says nothing about this store, until a program has written under it.
  return writes || proposed.source != LimitSource::Default ? merged_limit(proposed, recorded, *tree)
                                                           : recorded;
}

} // namespace

SizeLimit limit_in_force(const Settings& settings) {
  return limit_for(settings, false);
}

SizeLimit limit_for_writing(const Settings& settings) {
  return limit_for(settings, true);
}

std::uint64_t adopt_limit(const Tree& tree, SizeLimit proposed) {
  std::uint64_t size = 0;
  try {
    const auto record = recorded_limit(tree);
    SizeLimit recorded = record.value_or(proposed);
    if (!record) {
      // The table spares a program the walk, unless the store has come without one.
      const std::uint64_t estimate = UsageTable(tree).estimated_disk_size();
      recorded = presumed_limit(proposed, estimate != 0 ? estimate : counted_size(tree));
    }
    const SizeLimit merged = merged_limit(proposed, recorded, tree);
    size = prevails(proposed, recorded, tree) ? proposed.size : merged.size;
    if (merged != record) {
      // Somebody may have changed it meanwhile.
      const BookkeepingFile locked(tree, limit_name, limit_lock_patience);
      write_limit(locked.file(),
                  merged_limit(proposed, read_limit(locked.file()).value_or(recorded), tree));
    }
  } catch (const std::runtime_error& error) {
    log::warning("the cache's size limit was not read or not saved: ", error.what());
  }
  return size;
}

void record_limit(const Tree& tree, SizeLimit limit) {
  write_limit(BookkeepingFile(tree, limit_name, limit_lock_patience).file(), limit);
}

} // namespace syclcache
