#include "cache/diagnosis.hpp"

#include "cache/summary_file.hpp"
#include "os/environment.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"
#include "os/system_calls.hpp"

#include <unistd.h>

// The file is a list of fields named "event", and the value of each is a list of fields.
namespace syclcache {
namespace {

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
                          text("api") == name_of(Api::OpenCl) ? Api::OpenCl : Api::LevelZero,
                          text("text"),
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
