#include "backend/settings_watch.hpp"

#include "cache/cache.hpp"
#include "os/bytes.hpp"
#include "os/file_watch.hpp"
#include "os/log.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <system_error>
#include <tuple>

#include <unistd.h>

namespace syclcache {
namespace {

template <class Value>
using ForEachFamily = std::array<Value, driver_family_count>;

/// All that the state of a config file comes to. One that cannot be examined cannot be read either.
std::optional<os::FileStamp> stamp_of_config(const std::string& path) try {
  return path.empty() ? std::nullopt : os::stamp_of(path);
} catch (const std::system_error&) {
  return std::nullopt;
}

std::vector<const void*> addresses_of_variables() {
  std::vector<const void*> addresses = {environ};
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    addresses.push_back(*variable);
  }
  return addresses;
}

struct StartingPoint {
  struct Config {
    std::optional<os::FileStamp> stamp;
    os::Environment lines;
    /// Why the files could not be read.
    std::string error;
  };

  os::Environment variables;
  /// Where the list and each of its texts lay.
  std::vector<const void*> addresses = addresses_of_variables();
  ForEachFamily<Config> configs;

  StartingPoint(char** entries, std::string_view working_folder)
      : variables(os::parse_environment(entries)) {
    for (std::size_t index = 0; index < configs.size(); ++index) {
      const auto family = static_cast<DriverFamily>(index);
      configs[index].stamp = stamp_of_config(reread_config_path(family));
      try {
        configs[index].lines = read_driver_config(family, working_folder);
      } catch (const std::system_error& failure) {
        configs[index].error = failure.what();
      }
    }
  }
};

/// The arguments of the first call count.
const StartingPoint& starting_point(char** variables = environ,
                                    std::string_view working_folder = {}) {
  static const StartingPoint& point = *new StartingPoint(variables, working_folder);
  return point;
}

constinit ForEachFamily<std::atomic<const std::string*>> first_reasons{};
constinit std::atomic<std::size_t> history = 0;
constinit std::atomic<bool> has_unseen_changes = false;

std::size_t chained(std::size_t hash, std::string_view text) {
  return quick_hash(bytes_of(std::array{hash, quick_hash(text)}));
}

void remember(std::size_t family, std::string reason) {
  const std::string* none = nullptr;
  if (auto copy = std::make_unique<const std::string>(std::move(reason));
      first_reasons[family].compare_exchange_strong(none, copy.get())) {
    std::ignore = copy.release();
  }
}

/// The settings as variables, with the one that asks for a real build among them.
os::Environment settings_among(DriverFamily family, const os::Environment& variables) {
  const CodeSettings settings =
      code_settings(family, variables, process_cache().settings().key_variables);
  os::Environment found{{settings.needs_real_build, ""}};
  for (const Field& setting : settings.values) {
    found.emplace(setting.name, setting.value);
  }
  found.erase("");
  return found;
}

/// The same at the driver's start, and for later variables. A config file may be what makes the
/// driver read debug keys.
std::array<os::Environment, 2> settings_then_and_now(DriverFamily family, char** later_variables) {
  std::array both{starting_point().variables, os::parse_environment(later_variables)};
  const os::Environment& lines = starting_point().configs[static_cast<std::size_t>(family)].lines;
  for (os::Environment& variables : both) {
    variables.insert(lines.begin(), lines.end());
    variables = settings_among(family, variables);
  }
  return both;
}

std::string describe_change(const os::Environment& then, const os::Environment& now) {
  for (const auto& [one, other] : {std::pair(&now, &then), std::pair(&then, &now)}) {
    for (const auto& [name, value] : *one) {
      if (const auto found = other->find(name); found == other->end() || found->second != value) {
        return concat("the program changed ", name, " after the driver had started");
      }
    }
  }
  return {};
}

void look_at_variables() {
  // Every request comes here. Few programs change their environment between two, and hashing it
  // takes a fraction of the time of looking up every name.
  static constinit std::atomic<std::size_t> examined_state = 0;
  std::size_t state = 1;
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    state = chained(state, *variable);
  }
  if (state == examined_state.load()) {
    return;
  }
  const bool is_as_at_start = os::parse_environment(environ) == starting_point().variables;
  for (std::size_t family = 0; family < driver_family_count && !is_as_at_start; ++family) {
    const auto [then, now] = settings_then_and_now(static_cast<DriverFamily>(family), environ);
    if (then != now) {
      remember(family, describe_change(then, now));
      for (const auto& [name, value] : now) {
        history = chained(chained(history, name), value);
      }
      history = chained(history, "");
    }
  }
  examined_state = state;
}

void look_at_config_files() {
  for (std::size_t family = 0; family < driver_family_count; ++family) {
    const std::string path = reread_config_path(static_cast<DriverFamily>(family));
    const auto stamp = stamp_of_config(path);
    if (stamp != starting_point().configs[family].stamp) {
      remember(family, concat(path, " is another file than when the driver started"));
      history = chained(history, bytes_of(stamp.value_or(os::FileStamp{})));
    }
  }
}

/// setenv moves the list for a new name and the text for a new value, and neither ever moves back.
void look_for_undone_settings() {
  const StartingPoint& start = starting_point();
  const std::vector<const void*> addresses = addresses_of_variables();
  if (addresses == start.addresses) {
    return;
  }
  has_unseen_changes = true;
  // A list that has moved and holds the same has had a name that is gone again.
  bool is_undone = addresses.front() != start.addresses.front() &&
                   os::parse_environment(environ) == start.variables;
  // A setting with a new text has been set again.
  for (std::size_t index = 1; index < addresses.size(); ++index) {
    const std::string_view text = static_cast<const char*>(addresses[index]);
    const std::string name(text.substr(0, text.find('=')));
    is_undone |= start.variables.contains(name) &&
                 !settings_among(DriverFamily::Other, {{name, "1"}}).empty() &&
                 std::ranges::find(start.addresses, addresses[index]) == start.addresses.end();
  }
  if (!is_undone) {
    return;
  }
  for (std::size_t family = 0; family < driver_family_count; ++family) {
    remember(family, "the program set a variable for a while before it made its context");
  }
  history = chained(history, "undone");
}

void look_safely(void (*look)()) noexcept try {
  const os::PreservedErrno preserved;
  look();
} catch (const std::exception& error) {
  log::warning("cannot look at the driver's settings: ", error.what());
}

} // namespace

void note_driver_start() {
  starting_point();
}

void note_driver_start(char** variables, std::string_view working_folder) {
  starting_point(variables, working_folder);
}

os::Environment settings_at_start(DriverFamily family) {
  const StartingPoint::Config& config = starting_point().configs[static_cast<std::size_t>(family)];
  if (!config.error.empty()) {
    throw std::runtime_error(config.error);
  }
  os::Environment variables = starting_point().variables;
  variables.insert(config.lines.begin(), config.lines.end());
  return variables;
}

void notice_changed_settings() noexcept {
  look_safely(look_at_variables);
}

void notice_changed_config_files() noexcept {
  look_safely(look_at_config_files);
}

void notice_undone_settings() noexcept {
  look_safely(look_for_undone_settings);
}

bool may_have_unseen_settings() {
  return has_unseen_changes;
}

std::string why_settings_are_unknown(DriverFamily family) {
  look_at_variables();
  const std::string* reason = first_reasons[static_cast<std::size_t>(family)];
  return reason != nullptr ? *reason : "";
}

std::string why_settings_are_unknown(DriverFamily family, char** later_variables) {
  const auto [then, now] = settings_then_and_now(family, later_variables);
  return describe_change(then, now);
}

std::size_t settings_history() {
  return history;
}

} // namespace syclcache
