#include "cache/write_back.hpp"

#include "cache/helper.hpp"
#include "cache/reporting.hpp"
#include "config/units.hpp"
#include "os/bytes.hpp"
#include "os/log.hpp"
#include "os/system_calls.hpp"
#include "store/eviction.hpp"
#include "store/write_back_queue.hpp"

#include <algorithm>

#include <fcntl.h>
#include <unistd.h>

namespace syclcache {
namespace {

std::string encode_hand_over(const HandOver& task) {
  std::string encoded;
  append_field(encoded, "key", task.entry.key.encoded());
  append_field(encoded, "details", encode_details(task.entry.details));
  append_field(encoded, "request", task.entry.recorded_request);
  append_field(encoded, "replaces", task.entry.existing == Existing::Replace ? "1" : "");
  append_field(encoded, "max_size", concat(task.entry.max_size));
  append_field(encoded, "root", task.root);
  append_field(encoded, "device", encode_device(task.device));
  append_field(encoded, "time", concat(task.time.time_since_epoch().count()));
  append_field(encoded, "program", concat(::getpid()));
  return encoded;
}

bool has_room_for(const Tree& tree, std::uint64_t size, std::uint64_t max_size) {
  return UsageTable(tree).estimated_disk_size() + disk_size(size) + block_size <= max_size;
}

} // namespace

std::string store_product(const Tree& tree, WriteBack entry, const BuildProduct& product,
                          Tally& tally) {
  if (product.binary.empty()) {
    return "the driver gave an empty binary";
  }
  EntryDetails& details = entry.details;
  details.created = os::now();
  details.kernels = product.kernels;
  details.log = product.log;
  details.answers = product.answers;
  const std::string bytes =
      encode_entry(entry.key, details, product.binary.view(), entry.recorded_request);
  if (!entry.may_evict && entry.max_size != 0 && fits_alone(bytes.size(), entry.max_size)) {
    if (!has_room_for(tree, bytes.size(), entry.max_size)) {
      return std::string(no_room_reason);
    }
    // Another writer may take the room first. Even then this one evicts nothing.
    entry.max_size = 0;
  }
  const auto [publication, evictions] =
      publish(tree, entry.key.digest(), bytes, entry.existing, entry.max_size, entry.use);
  tally.add(Counter::Evictions, evictions);
  if (publication == PublishOutcome::TooLarge) {
    tally.add(Counter::TooLarge);
    return concat("an entry of ", format_size(bytes.size()), " does not fit the size limit of ",
                  format_size(entry.max_size), ". Raise it with 'syclcache limit SIZE'.");
  }
  if (publication == PublishOutcome::Stored) {
    tally.add(Counter::Stores);
    log::info("stored ", entry.key.digest().hex(), ": ", format_size(bytes.size()), ", built in ",
              format_duration(details.build_time));
  }
  return {};
}

void hand_over(const Tree& tree, const HandOver& task) {
  const auto place = join_write_back_queue(tree, task.entry.key.digest());
  if (!place) {
    return;
  }
  start_helper(helper_task::write_back, task.root, encode_hand_over(task), {place->descriptor()});
}

BuildProduct build_in_helper(const HandOver& task) {
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0) {
    os::throw_errno("create", "a pipe");
  }
  const os::File reader(ends[0], "the helper's answer");
  {
    const os::File writer(ends[1], "the helper's answer");
    start_helper(helper_task::build, task.root, encode_hand_over(task), {writer.descriptor()});
  }
  std::string encoded;
  Buffer piece(std::size_t{64} << 10);
  for (ssize_t size = 0;
       (size = TEMP_FAILURE_RETRY(::read(ends[0], piece.data(), piece.size()))) > 0;) {
    encoded.append(piece.data(), size);
  }
  const Fields answer = decode_fields(encoded);
  if (value_of(answer, "binary").empty()) {
    throw std::runtime_error(concat("the helper has built nothing: ", value_of(answer, "failure")));
  }
  EntryDetails details = decode_details(value_of(answer, "details"));
  return {Buffer(value_of(answer, "binary")), std::move(details.kernels), std::move(details.log),
          std::move(details.answers)};
}

std::string encode_helpers_answer(const BuildProduct& product, std::string_view failure) {
  std::string encoded;
  append_field(encoded, "failure", failure);
  append_field(
      encoded, "details",
      encode_details({.kernels = product.kernels, .log = product.log, .answers = product.answers}));
  append_field(encoded, "binary", product.binary.view());
  return encoded;
}

HandOver decode_hand_over(std::string_view encoded) {
  const auto text = [encoded](std::string_view name) {
    return std::string(find_field(encoded, name).value_or(""));
  };
  const auto number = [&](std::string_view name) { return parse_unsigned(text(name)).value_or(0); };
  return {.entry = {.key = Key(text("key")),
                    .details = decode_details(text("details")),
                    .recorded_request = text("request"),
                    .existing = text("replaces").empty() ? Existing::Keep : Existing::Replace,
                    .max_size = number("max_size")},
          .root = text("root"),
          .device = decode_device(text("device")),
          .time = os::Time(os::Duration(number("time"))),
          .program = static_cast<pid_t>(number("program"))};
}

std::optional<std::string> why_given_up(const Tree& tree, const Digest& key) {
  const std::vector<Miss> misses = read_misses(tree);
  const auto last = std::find_if(misses.rbegin(), misses.rend(), [&key](const Miss& miss) {
    return miss.key == key &&
           (miss.outcome == MissOutcome::GivenUp || miss.outcome == MissOutcome::Stored);
  });
  return last != misses.rend() && last->outcome == MissOutcome::GivenUp
             ? std::optional(last->reason)
             : std::nullopt;
}

} // namespace syclcache
