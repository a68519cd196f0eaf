#include "store/size_limit.hpp"

#include "os/bytes.hpp"
#include "os/log.hpp"
#include "store/bookkeeping.hpp"
#include "store/eviction.hpp"
#include "store/layout.hpp"

#include <cstddef>
#include <optional>

#include <sys/utsname.h>

namespace syclcache {
namespace {

/// After this we write without the lock. A raise that is lost is made again at the next write.
constexpr std::chrono::milliseconds limit_lock_timeout{100};

/// Holds the two limits that a store records. The larger one applies.
struct Limits {
  /// This is the limit from any source other than SYCLCACHE_MAX_SIZE.
  std::optional<SizeLimit> configured;
  /// This is the largest size that a writer has had from that variable, which a nightly job lacks.
  std::optional<std::uint64_t> of_variable;

  bool is_fixed() const { return configured && configured->source == LimitSource::Fixed; }
  bool operator==(const Limits&) const = default;
};

struct LimitRecord {
  /// It stands for a size that is not on record.
  static constexpr std::uint64_t absent = UINT64_MAX;

  std::uint64_t size;
  std::uint64_t source;
  std::uint64_t file;
  std::uint64_t size_of_variable;
  std::uint64_t check;

  std::uint64_t compute_check() const {
    return Digest::of(bytes_of(*this).substr(0, offsetof(LimitRecord, check))).half();
  }
};

std::optional<Limits> read_limits(const os::File& file) {
  return retry_torn_read([&file]() -> std::optional<Limits> {
    std::string content(sizeof(LimitRecord), '\0');
    file.read_at(content, 0);
    const auto record = ByteReader(content).read<LimitRecord>();
    if (record.check != record.compute_check() ||
        record.source > static_cast<std::uint64_t>(LimitSource::Fixed)) {
      return std::nullopt;
    }
    Limits limits;
    if (record.size != LimitRecord::absent) {
      limits.configured = {record.size, static_cast<LimitSource>(record.source), record.file};
    }
    if (record.size_of_variable != LimitRecord::absent) {
      limits.of_variable = record.size_of_variable;
    }
    return limits;
  });
}

void write_limits(const os::File& file, const Limits& limits) {
  const SizeLimit configured = limits.configured.value_or(SizeLimit{LimitRecord::absent});
  LimitRecord record{configured.size, static_cast<std::uint64_t>(configured.source),
                     configured.file, limits.of_variable.value_or(LimitRecord::absent)};
  record.check = record.compute_check();
  file.write_at(bytes_of(record), 0);
}

std::optional<Limits> recorded_limits(const Tree& tree) {
  const os::Directory directory = tree.directory();
  const auto status = directory.status_of(limit_name);
  const auto file = status && status->kind == os::FileKind::Regular
                        ? directory.open_file(limit_name, os::Access::Read)
                        : std::nullopt;
  return file ? read_limits(*file) : std::nullopt;
}

bool is_larger_limit(std::uint64_t size, std::uint64_t than) {
  return than != 0 && (size == 0 || size > than);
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
Limits presumed_limits(SizeLimit proposed, std::uint64_t used) {
  const bool is_far_larger = proposed.size != 0 && used > proposed.size + proposed.size / 8;
  return {.of_variable = is_far_larger ? std::optional(used) : std::nullopt};
}

/// Returns what the record is to say once a writer has made its proposal.
Limits with_proposal(Limits limits, SizeLimit proposed, bool is_private) {
  if (limits.is_fixed()) {
    return limits;
  }
  if (proposed.source == LimitSource::Variable) {
    if (!limits.of_variable || is_larger_limit(proposed.size, *limits.of_variable)) {
      limits.of_variable = proposed.size;
    }
    return limits;
  }
  const auto& old = limits.configured;
  const bool is_from_file = proposed.file != 0;
  if (!old || is_larger_limit(proposed.size, old->size) ||
      (is_private && is_from_file &&
       (proposed.source > old->source || proposed.file == old->file))) {
    limits.configured = proposed;
  }
  return limits;
}

/// Returns the limit for a process whose proposal, if it counts, is among the limits.
SizeLimit limit_among(const Limits& limits, SizeLimit proposed, bool is_private) {
  const auto& configured = limits.configured;
  const bool is_own_choice = proposed.source == LimitSource::Variable ||
                             (proposed.source == LimitSource::Inherited && !limits.of_variable &&
                              configured.value_or(proposed).source <= proposed.source);
  if (is_private && is_own_choice && !limits.is_fixed()) {
    return proposed;
  }
  if (limits.of_variable &&
      (!configured || is_larger_limit(*limits.of_variable, configured->size))) {
    return {*limits.of_variable, LimitSource::Variable};
  }
  return configured.value_or(proposed);
}

SizeLimit limit_for(const Settings& settings, bool writes) {
  const SizeLimit proposed = proposed_limit(settings);
  const auto tree = settings.dir.empty() ? std::nullopt : Tree::open(settings.dir);
  if (!tree) {
    return proposed;
  }
  const auto record = recorded_limits(*tree);
  Limits limits = record ? *record : presumed_limits(proposed, counted_size(*tree));
  // A default says nothing about this store, until a program has written under it.
  if (writes || proposed.source != LimitSource::Default) {
    limits = with_proposal(limits, proposed, tree->is_private());
  }
  return limit_among(limits, proposed, tree->is_private());
}

} // namespace

SizeLimit proposed_limit(const Settings& settings) {
  std::string file = settings.max_size_file;
  // Hosts that share a home may have different files under one path in /etc.
  if (utsname host{}; settings.max_size_source == LimitSource::SiteFile && ::uname(&host) == 0) {
    file += concat(' ', static_cast<const char*>(host.nodename));
  }
  return {settings.max_size, settings.max_size_source, file.empty() ? 0 : Digest::of(file).half()};
}

SizeLimit limit_in_force(const Settings& settings) {
  return limit_for(settings, false);
}

SizeLimit limit_for_writing(const Settings& settings) {
  return limit_for(settings, true);
}

std::uint64_t adopt_limit(const Tree& tree, SizeLimit proposed) {
  std::uint64_t size = 0;
  try {
    const auto record = recorded_limits(tree);
    Limits before = record.value_or(Limits{});
    if (!record) {
      // The table spares a program the walk, unless the store has come without one.
      const std::uint64_t estimate = UsageTable(tree).estimated_disk_size();
      before = presumed_limits(proposed, estimate != 0 ? estimate : counted_size(tree));
    }
    const bool is_private = tree.is_private();
    const Limits after = with_proposal(before, proposed, is_private);
    size = limit_among(after, proposed, is_private).size;
    if (after != record) {
      // Somebody may have changed it meanwhile.
      const BookkeepingFile locked(tree, limit_name, limit_lock_timeout);
      write_limits(locked.file(), with_proposal(read_limits(locked.file()).value_or(before),
                                                proposed, is_private));
    }
  } catch (const std::runtime_error& error) {
    log::warning("the cache's size limit was not read or not saved: ", error.what());
  }
  return size;
}

void record_limit(const Tree& tree, SizeLimit limit) {
  write_limits(BookkeepingFile(tree, limit_name, limit_lock_timeout).file(),
               with_proposal({}, limit, true));
}

} // namespace syclcache
