#include "cache/reporting.hpp"

#include "os/bytes.hpp"
#include "os/environment.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"
#include "os/system_calls.hpp"

#include <algorithm>
#include <cstdlib>

#include <fcntl.h>
#include <unistd.h>

namespace syclcache {

void Tally::add(Counter counter, std::uint64_t amount) {
  values_[static_cast<int>(counter)].fetch_add(amount, std::memory_order_relaxed);
}

void Tally::add(Counter counter, os::Duration time) {
  add(counter, static_cast<std::uint64_t>(std::max(time, os::Duration::zero()).count()));
}

Counters Tally::take() {
  Counters taken;
  for (std::size_t index = 0; index < values_.size(); ++index) {
    taken[static_cast<Counter>(index)] = values_[index].exchange(0, std::memory_order_relaxed);
  }
  return taken;
}

namespace {

/// Never destroyed, because counters are reported after the static destructors have run.
std::string& report_path() {
  static auto* const path = new std::string;
  return *path;
}

os::File create_in(const std::string& folder) {
  std::string path = os::absolute_path(folder + "/syclcache-summary.XXXXXX");
  const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) {
    os::throw_errno("create a file in", folder);
  }
  return {descriptor, std::move(path)};
}

/// It is never destroyed, because hosts build programs from static destructors.
const std::string& diagnosis_path() {
  static const auto* const path = [] {
    const os::Environment variables = os::current_environment(
        [](std::string_view name) { return name == diagnosis_file_variable; });
    return new std::string(os::runs_with_raised_privileges()
                               ? ""
                               : os::value_of(variables, diagnosis_file_variable).value_or(""));
  }();
  return *path;
}

} // namespace

SummaryFile::SummaryFile(const std::string& folder) : file_(create_in(folder)) {}

SummaryFile::~SummaryFile() {
  ::unlink(path().c_str());
}

std::string SummaryFile::content() const {
  std::string records(file_.status().size, '\0');
  records.resize(file_.read_at(records, 0));
  return records;
}

Counters SummaryFile::total() const {
  const std::string records = content();
  ByteReader reader(records);
  Counters sum;
  for (std::size_t left = records.size() / sizeof(Counters); left > 0; --left) {
    sum += reader.read<Counters>();
  }
  return sum;
}

void append_to_summary(const std::string& path, std::string_view record) noexcept {
  try {
    // A process that outlives the command, or runs on another host, must not create the file.
    if (!path.empty() && os::status_of(path)) {
      os::File::open_for_append(path).append(record);
    }
  } catch (const std::exception& error) {
    log::debug("a record is missing from the summary: ", error.what());
  }
}

void report_counters_to(const std::string& path) {
  report_path() = path;
}

const std::string& summary_path() {
  return report_path();
}

void report_counters(const Counters& counters) noexcept {
  append_to_summary(report_path(), bytes_of(counters));
}

// The file is a list of fields named "event", and the value of each is a list of fields.

bool is_diagnosed() noexcept try {
  return !diagnosis_path().empty();
} catch (const std::bad_alloc&) {
  return false;
}

void report_event(EventKind kind, Api api, std::string_view text) noexcept try {
  if (!is_diagnosed()) {
    return;
  }
  const os::PreservedErrno preserved;
  std::string fields;
  append_field(fields, "kind", concat(static_cast<int>(kind)));
  append_field(fields, "api", name_of(api));
  append_field(fields, "text", text);
  append_field(fields, "process", concat(::getpid()));
  append_field(fields, "executable", os::executable_path());
  append_field(fields, "program", os::program_name());
  std::string record;
  append_field(record, "event", fields);
  append_to_summary(diagnosis_path(), record);
} catch (const std::exception& error) {
  log::debug("an event is missing from the diagnosis: ", error.what());
}

std::vector<Event> decode_events(std::string_view content) {
  std::vector<Event> events;
  try {
    for (ByteReader reader(content); !reader.at_end();) {
      const Fields fields = decode_fields(take_field(reader).second);
      const auto text = [&fields](std::string_view name) {
        return std::string(value_of(fields, name));
      };
      if (const auto kind = parse_unsigned(text("kind"));
          kind && *kind <= static_cast<std::uint64_t>(EventKind::Miss)) {
        events.push_back({static_cast<EventKind>(*kind),
                          api_named(text("api")).value_or(Api::OpenCl), text("text"),
                          static_cast<pid_t>(parse_unsigned(text("process")).value_or(0)),
                          text("executable"), text("program")});
      }
    }
  } catch (const FormatError& error) {
    // A full disk may have cut a record short.
    log::warning("the rest of the diagnosis cannot be read: ", error.what());
  }
  return events;
}

} // namespace syclcache
