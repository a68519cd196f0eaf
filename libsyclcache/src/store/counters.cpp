#include "store/counters.hpp"

#include "os/bytes.hpp"
#include "store/bookkeeping.hpp"
#include "store/layout.hpp"

namespace syclcache {
namespace {

using namespace std::chrono_literals;

/// A holder needs microseconds, but on a crowded machine it may lose the processor meanwhile.
/// After this we write without the lock, and at worst one process's counts are lost.
constexpr os::Duration counters_lock_timeout = 500ms;

struct CountersRecord {
  Counters counters;
  Digest digest;
};

std::optional<Counters> read_from(const os::File& file) {
  return retry_torn_read([&file]() -> std::optional<Counters> {
    std::string content(sizeof(CountersRecord), '\0');
    file.read_at(content, 0);
    const auto record = ByteReader(content).read<CountersRecord>();
    return record.digest == Digest::of(bytes_of(record.counters)) ? std::optional(record.counters)
                                                                  : std::nullopt;
  });
}

void write_to(const os::File& file, const Counters& counters) {
  file.write_at(bytes_of(CountersRecord{counters, Digest::of(bytes_of(counters))}), 0);
}

} // namespace

Counters& Counters::operator+=(const Counters& other) {
  for (std::size_t index = 0; index < capacity; ++index) {
    values_[index] += other.values_[index];
  }
  return *this;
}

Counters read_counters(const Tree& tree) {
  const auto status = tree.directory().status_of(counters_name);
  if (!status || status->kind != os::FileKind::Regular) {
    return {};
  }
  const auto file = tree.directory().open_file(counters_name, os::Access::Read);
  return file ? read_from(*file).value_or(Counters{}) : Counters{};
}

void add_to_counters(const Tree& tree, const Counters& increments) {
  const BookkeepingFile locked(tree, counters_name, counters_lock_timeout);
  write_to(locked.file(), read_from(locked.file()).value_or(Counters{}) += increments);
}

void add_to_counter(const Tree& tree, Counter counter, std::uint64_t increment) {
  Counters increments;
  increments[counter] = increment;
  add_to_counters(tree, increments);
}

void zero_counters(const Tree& tree) {
  write_to(BookkeepingFile(tree, counters_name, counters_lock_timeout).file(), {});
}

bool counters_are_damaged(const os::File& file) {
  return file.status().size != 0 && !read_from(file);
}

} // namespace syclcache
