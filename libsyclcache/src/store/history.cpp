#include "store/history.hpp"

#include "os/bytes.hpp"
#include "os/compression.hpp"
#include "os/log.hpp"
#include "store/bookkeeping.hpp"
#include "store/layout.hpp"

#include <algorithm>

// A miss is a zstd frame of fields, of which readers skip those that they do not know. A removal is
// its time in nanoseconds, its RemovalCause and the first half of each key, all in 8 bytes.
namespace syclcache {
namespace {

constexpr std::size_t max_recorded_kernels = 4;
constexpr std::size_t max_recorded_text = 1024;
constexpr std::size_t max_miss_size = std::size_t{1} << 20;
constexpr std::size_t max_keys_in_removal = 512;

constexpr std::string_view recorded_key_prefix = "key.";
constexpr std::string_view recorded_folder_prefix = "folder.";

std::string fields_of_miss(const Miss& miss, bool with_key_fields) {
  std::string encoded;
  const auto add = [&encoded](std::string_view name, std::string_view text) {
    if (!text.empty()) {
      append_field(encoded, name, text.substr(0, max_recorded_text));
    }
  };
  add("time", concat(miss.time.time_since_epoch().count()));
  add("finished", concat(miss.finished.time_since_epoch().count()));
  add("program", miss.program);
  add("executable", miss.executable);
  add("run", concat(miss.run.time_since_epoch().count()));
  add("hits_before", concat(miss.hits_before));
  add("key", miss.key ? miss.key->hex() : "");
  for (const Digest& alternative : miss.alternatives) {
    add("alternative", alternative.hex());
  }
  add("target", miss.target);
  add("working_folder", miss.working_folder);
  for (std::size_t index = 0; index < std::min(miss.kernels.size(), max_recorded_kernels);
       ++index) {
    add("kernel", miss.kernels[index]);
  }
  add("obstacle", concat(static_cast<int>(miss.obstacle)));
  add("obstacle_detail", miss.obstacle_detail);
  add("outcome", concat(static_cast<int>(miss.outcome)));
  add("reason", miss.reason);
  add("why_whole", miss.why_whole);
  if (with_key_fields) {
    for (const Field& field : miss.key_fields) {
      append_field(encoded, concat(recorded_key_prefix, field.name), field.value);
    }
    for (const Field& folder : miss.include_folders) {
      add(concat(recorded_folder_prefix, folder.name), folder.value);
    }
  }
  return encoded;
}

std::int64_t recorded_number(const Fields& fields, std::string_view name, std::int64_t most) {
  const auto number = parse_unsigned(value_of(fields, name));
  if (!number || *number > static_cast<std::uint64_t>(most)) {
    throw FormatError(concat("a miss has no usable ", name));
  }
  return static_cast<std::int64_t>(*number);
}

template <class Enumeration>
Enumeration recorded_choice(const Fields& fields, std::string_view name, Enumeration last) {
  return static_cast<Enumeration>(recorded_number(fields, name, static_cast<int>(last)));
}

Removal decode_removal(std::string_view record) {
  ByteReader reader(record);
  Removal removal{os::Time(os::Duration(reader.read<std::uint64_t>() & INT64_MAX))};
  removal.remover =
      reader.read<std::uint64_t>() == 0 ? RemovalCause::Eviction : RemovalCause::Maintenance;
  while (!reader.at_end()) {
    removal.half_keys.push_back(reader.read<std::uint64_t>());
  }
  return removal;
}

template <class Event>
std::vector<Event> read_events(const Tree& tree, const char* name,
                               Event (*decode)(std::string_view)) {
  std::vector<Event> events;
  for (const std::string& record : read_ring(tree, name)) {
    try {
      events.push_back(decode(record));
    } catch (const FormatError& error) {
      // A later release may have written it.
      log::debug("a record in ", name, " is skipped: ", error.what());
    }
  }
  std::ranges::sort(events, {}, &Event::time);
  return events;
}

} // namespace

std::string encode_miss(const Miss& miss) {
  const std::string whole = fields_of_miss(miss, true);
  std::string record = whole.size() <= max_miss_size ? compress(whole) : std::string();
  if (record.empty() || record.size() > max_ring_record_size) {
    record = compress(fields_of_miss(miss, false));
  }
  return record;
}

Miss decode_miss(std::string_view record) {
  const Fields fields = decode_fields(decompress(record, max_miss_size));
  const auto text = [&fields](std::string_view name) {
    return std::string(value_of(fields, name));
  };
  Miss miss{.time = os::Time(os::Duration(recorded_number(fields, "time", INT64_MAX))),
            .finished = os::Time(os::Duration(recorded_number(fields, "finished", INT64_MAX))),
            .program = text("program"),
            .executable = text("executable"),
            .run = os::Time(os::Duration(parse_unsigned(text("run")).value_or(0) & INT64_MAX)),
            .hits_before = parse_unsigned(text("hits_before")).value_or(0),
            .key = Digest::from_hex(text("key")),
            .target = text("target"),
            .working_folder = text("working_folder"),
            .obstacle = recorded_choice(fields, "obstacle", LookupProblem::Outdated),
            .obstacle_detail = text("obstacle_detail"),
            .outcome = recorded_choice(fields, "outcome", MissOutcome::GivenUp),
            .reason = text("reason"),
            .why_whole = text("why_whole")};
  for (const auto& [name, value] : fields) {
    if (name.starts_with(recorded_key_prefix)) {
      miss.key_fields.push_back({name.substr(recorded_key_prefix.size()), value});
    } else if (name.starts_with(recorded_folder_prefix)) {
      miss.include_folders.push_back({name.substr(recorded_folder_prefix.size()), value});
    } else if (name == "kernel") {
      miss.kernels.push_back(value);
    } else if (const auto key = name == "alternative" ? Digest::from_hex(value) : std::nullopt) {
      miss.alternatives.push_back(*key);
    }
  }
  return miss;
}

void record_miss(const Tree& tree, const Miss& miss) {
  append_to_ring(tree, misses_name, encode_miss(miss));
}

std::vector<Miss> read_misses(const Tree& tree) {
  std::vector<Miss> misses;
  for (Miss& miss : read_events(tree, misses_name, decode_miss)) {
    Miss* const twin =
        !misses.empty() && misses.back().time == miss.time && misses.back().key == miss.key
            ? &misses.back()
            : nullptr;
    if (twin != nullptr && miss.outcome == MissOutcome::HandedOver) {
      std::swap(*twin, miss);
    }
    if (twin != nullptr && twin->outcome == MissOutcome::HandedOver) {
      twin->outcome = miss.outcome;
      twin->reason = std::move(miss.reason);
      twin->kernels = std::move(miss.kernels);
      twin->finished = miss.finished;
    } else {
      misses.push_back(std::move(miss));
    }
  }
  return misses;
}

void forget_misses(const Tree& tree) {
  clear_name(tree.directory(), misses_name);
}

bool Removal::includes(const Digest& key) const {
  return std::ranges::find(half_keys, key.half()) != half_keys.end();
}

void record_removal(const Tree& tree, RemovalCause remover, std::span<const Digest> keys) {
  try {
    while (!keys.empty()) {
      const auto batch = keys.first(std::min(keys.size(), max_keys_in_removal));
      std::string record(bytes_of(std::int64_t{os::now().time_since_epoch().count()}));
      record += bytes_of(static_cast<std::uint64_t>(remover));
      for (const Digest& key : batch) {
        record += bytes_of(key.half());
      }
      append_to_ring(tree, removals_name, record);
      keys = keys.subspan(batch.size());
    }
  } catch (const std::runtime_error& error) {
    log::debug("a removal was not recorded: ", error.what());
  }
}

std::vector<Removal> read_removals(const Tree& tree) {
  return read_events(tree, removals_name, decode_removal);
}

} // namespace syclcache
