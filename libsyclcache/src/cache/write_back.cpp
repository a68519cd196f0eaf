#include "cache/write_back.hpp"

#include "cache/reporting.hpp"
#include "config/units.hpp"
#include "os/bytes.hpp"
#include "os/library.hpp"
#include "os/log.hpp"
#include "os/process.hpp"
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
  append_field(encoded, "driver", task.driver);
  append_field(encoded, "loader", task.loader);
  append_field(encoded, "time", concat(task.time.time_since_epoch().count()));
  append_field(encoded, "program", concat(task.program));
  return encoded;
}

bool has_room_for(const Tree& tree, std::uint64_t size, std::uint64_t max_size) {
  return UsageTable(tree).estimated_disk_size() + disk_size(size) + block_size <= max_size;
}

/// The hooks lie beside the helper, and the linked library one folder above.
std::string find_helper() {
  if (const auto library = os::library_holding(reinterpret_cast<const void*>(&find_helper))) {
    for (const char* folder : {"", "syclcache/"}) {
      std::string path =
          concat(library->path.substr(0, library->path.rfind('/') + 1), folder, driver_helper_name);
      // A relative path might lead into the working folder, where the program may be anybody's.
      if (path.starts_with('/') && os::status_of(path)) {
        return path;
      }
    }
  }
  throw std::runtime_error(concat("it takes ", driver_helper_name,
                                  " to get this driver's binary, and that is not installed"));
}

/// `second` becomes the helper's descriptor after that of the task.
void start_helper(const std::string& helper, const char* verb, HandOver task,
                  const os::File& second) {
  const Api api = api_named(find_field(task.entry.key.encoded(), key_field::api).value_or(""))
                      .value_or(Api::OpenCl);
  task.program = ::getpid();
  task.loader = os::library_named(loader_names[api]).value_or(os::Library{}).path;
  const os::File message = os::create_memory_file("syclcache-write-back");
  message.write_at(encode_hand_over(task), 0);
  // What is in front of the driver has had its say in the request.
  const os::Environment environment = os::current_environment([](std::string_view name) {
    return name != "LD_PRELOAD" && name != "OPENCL_LAYERS" && name != summary_file_variable;
  });
  // A program that waits for a build is exiting, and no longer minds a further child.
  os::start_detached({helper, verb}, environment, {message.descriptor(), second.descriptor()},
                     std::string_view(verb) == build_task);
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
      publish(tree, entry.key.digest(), bytes, entry.existing, entry.max_size, entry.is_unused);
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

void hand_over(const Tree& tree, HandOver task) {
  const std::string helper = find_helper();
  const auto place = join_write_back_queue(tree, task.entry.key.digest());
  if (!place) {
    return;
  }
  start_helper(helper, write_back_task, std::move(task), *place);
}

BuildProduct build_in_helper(HandOver task) {
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0) {
    os::throw_errno("create", "a pipe");
  }
  const os::File reader(ends[0], "the helper's answer");
  {
    const os::File writer(ends[1], "the helper's answer");
    start_helper(find_helper(), build_task, std::move(task), writer);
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
          .driver = text("driver"),
          .loader = text("loader"),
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
