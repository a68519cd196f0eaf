#include "sample_entries.hpp"

#include "os/bytes.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"
#include "store/entry.hpp"
#include "store/eviction.hpp"

#include <random>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace syclcache::benchmark {
namespace {

std::string binary_of(std::uint64_t size, std::uint64_t seed) {
  constexpr std::uint64_t low_half_of_each_byte = 0x0f0f0f0f0f0f0f0f;
  std::mt19937_64 numbers(seed);
  std::string binary;
  while (binary.size() < size) {
    binary += bytes_of(numbers() & low_half_of_each_byte);
  }
  binary.resize(size);
  return binary;
}

/// As DPC++ spells `solver::StencilNUMBER<float, 3>`.
std::string kernel_of(std::uint64_t number) {
  const std::string name = concat("Stencil", number);
  return concat("_ZTSN6solver", name.size(), name, "IfLi3EEE");
}

void set_last_use(const std::string& path, os::Time last_used) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(last_used);
  const timespec time{seconds.time_since_epoch().count(), (last_used - seconds).count()};
  const timespec times[] = {{0, UTIME_OMIT}, time};
  if (::utimensat(AT_FDCWD, path.c_str(), times, 0) != 0) {
    os::throw_errno("date", path);
  }
}

} // namespace

Key sample_key(std::uint64_t number) {
  static const DeviceIdentity device{.api = Api::LevelZero,
                                     .vendor = "Intel(R) Corporation",
                                     .name = "Intel(R) Data Center GPU Max 1550",
                                     .id = "0x0bd5",
                                     .architecture = "12.60.7",
                                     .features = Digest::of("features").hex(),
                                     .driver_version = "1.15.39122",
                                     .driver_library = Digest::of("driver").hex(),
                                     .compiler = Digest::of("compiler").hex()};
  return make_key({.image = Image::owning(ImageFormat::Source, kernel_of(number)),
                   .options = "-ze-opt-level=2 -ze-intel-enable-auto-large-GRF-mode"},
                  device);
}

std::string sample_entry(std::uint64_t number, std::uint64_t binary_size) {
  const EntryDetails details{.created = os::now(),
                             .build_time = std::chrono::milliseconds(200 + number % 5000),
                             .kernels = {kernel_of(number)},
                             .program = "solver"};
  return encode_entry(sample_key(number), details, binary_of(binary_size, number),
                      kernel_of(number));
}

std::uint64_t fill_with_samples(const std::string& root, std::uint64_t count,
                                std::uint64_t binary_size) {
  constexpr os::Duration day = std::chrono::days(1);
  const Tree tree = Tree::open_or_create(root);
  std::mt19937_64 numbers(count);
  std::uniform_int_distribution<os::Duration::rep> ages(day.count(), 31 * day.count());
  // Nobody else uses this cache yet, so the files need no drafts and are booked all at once.
  for (std::uint64_t number = 0; number < count; ++number) {
    const Digest key = sample_key(number).digest();
    if (const auto file = tree.create_in_shard(shard_of(key), entry_name(key)).file) {
      file->write_at(sample_entry(number, binary_size), 0);
    }
    set_last_use(entry_path(root, key), os::now() - os::Duration(ages(numbers)));
  }
  UsageTable table(tree);
  for (unsigned index = 0; index < shard_count; ++index) {
    const auto shard = tree.scan(index);
    table.set(index, shard ? usage_of(shard->entries) : ShardUsage{});
  }
  table.save();
  return table.estimated_disk_size();
}

void write_back(const std::string& root) {
  if (::syncfs(os::Directory::open(root).value().file().descriptor()) != 0) {
    os::throw_errno("write", root);
  }
}

} // namespace syclcache::benchmark
