#include "admin/listing.hpp"
#include "cli/verb.hpp"
#include "launch/transfer_program.hpp"
#include "options/cache_options.hpp"
#include "options/common_options.hpp"
#include "options/precompile_options.hpp"
#include "os/signals.hpp"
#include "output/console.hpp"
#include "output/json_writer.hpp"
#include "output/phrases.hpp"
#include "output/progress.hpp"
#include "output/reports.hpp"
#include "store/size_limit.hpp"
#include "transfer/remote/address.hpp"
#include "transfer/remote/sync.hpp"

#include <algorithm>
#include <csignal>

// These are the actions of `push` and `pull`, which run in syclcache-transfer.
namespace syclcache::cli {
namespace {

enum class Direction { Push, Pull };

std::vector<std::string> failures_of(Direction direction, const std::string& url,
                                     const transfer::TransferReport& report) {
  const bool is_push = direction == Direction::Push;
  std::vector<std::string> failures;
  failures.reserve(report.errors.size() + report.damaged.size());
  for (const std::string& error : report.errors) {
    failures.push_back(concat(is_push ? "cannot push to " : "cannot pull from ", url, ": ", error,
                              error.ends_with('.') ? "" : "."));
  }
  for (const auto& [key, path, problem] : report.damaged) {
    failures.push_back(
        is_push ? concat("the entry ", key.hex(), " is damaged, and was not sent: ", problem,
                         ". Run 'syclcache verify --repair'.")
                : concat(url, path, " is damaged: ", problem,
                         ". Delete it there or, on a machine that has the entry, run 'syclcache "
                         "push --replace ",
                         url, ' ', key.hex(), "'."));
  }
  return failures;
}

std::string transfer_line(Direction direction, bool is_dry_run, const std::string& url,
                          const transfer::TransferReport& report) {
  const bool is_push = direction == Direction::Push;
  std::string line = concat(is_dry_run ? (is_push ? "Would push " : "Would pull ")
                                       : (is_push ? "Pushed " : "Pulled "),
                            entry_count(report.copied.size()));
  if (report.size != 0) {
    line += concat(" (", format_size(report.size), ')');
  }
  line += concat(is_push ? " to " : " from ", url);
  return concat(line, unless_zero(report.present, is_push ? "there already" : "here already", ';'),
                unless_zero(report.vanished, "vanished", ';'),
                unless_zero(report.no_room, "too many for the size limit", ';'),
                unless_zero(report.withheld, "left out", ';'),
                unless_zero(report.damaged.size(), "damaged", ';'),
                unless_zero(report.left, "left undone", ';'));
}

ExitStatus report_transfer(const Invocation& invocation, Direction direction,
                           const transfer::Address& address,
                           const transfer::TransferReport& report) {
  const bool is_dry_run = invocation.has("--dry-run");
  const std::string url = address.shown();
  const std::vector<std::string> failures = failures_of(direction, url, report);
  if (invocation.wants_json()) {
    JsonWriter json;
    json.member("url", url).member("dry_run", is_dry_run);
    json.member(direction == Direction::Push ? "pushed" : "pulled", report.copied.size());
    json.member("size", report.size).member("present", report.present);
    json.member("vanished", report.vanished);
    if (direction == Direction::Pull) {
      json.member("no_room", report.no_room);
    } else {
      json.member("withheld", report.withheld).member("may_hold_ir", std::uint64_t{0});
    }
    json.member("damaged", report.damaged.size()).member("remaining", report.left);
    json.key("keys").begin_array();
    for (const Digest& key : report.copied) {
      json.value(key.hex());
    }
    json.end().key("damaged_keys").begin_array();
    for (const transfer::DamagedEntry& entry : report.damaged) {
      json.value(entry.key.hex());
    }
    json.end().member("failures", failures).finish();
  } else if (report.errors.empty() || !report.copied.empty() || report.left != 0) {
    print(printable(transfer_line(direction, is_dry_run, url, report)) + ".\n");
  }
  if (direction == Direction::Pull && report.vanished != 0 && report.copied.empty()) {
    print_warning(concat(url, " lists ", entry_count(report.vanished),
                         " that it does not deliver. Unless it is being pruned, check that it "
                         "serves the files as well as the folders."));
  }
  if (report.no_room != 0) {
    print_warning(concat("the size limit of ",
                         format_size(limit_for_writing(invocation.settings()).size),
                         " leaves no room for ", entry_count(report.no_room),
                         ", and a pull evicts nothing. Raise it with 'syclcache limit SIZE', "
                         "run 'syclcache prune', or pull less with --target."));
  }
  return report_errors(failures);
}

/// Each takes a thread, a connection and a few files, of which a process may usually have 1024.
constexpr std::uint64_t max_transfer_jobs = 128;

std::uint64_t parse_transfer_jobs(std::string_view text) {
  const std::uint64_t count = parse_unsigned(text).value_or(0);
  if (count == 0 || count > max_transfer_jobs) {
    throw InvalidValue(concat('\'', text, "' is not a number from 1 to ", max_transfer_jobs, '.'));
  }
  return count;
}

os::Duration parse_time_to_wait(std::string_view text) {
  const os::Duration duration = parse_duration(text);
  if (duration <= os::Duration::zero()) {
    throw InvalidValue("give a time of more than 0, such as 30s.");
  }
  return duration;
}

transfer::Address address_of(const Invocation& invocation) {
  if (invocation.operands.empty()) {
    throw InvalidValue("URL is missing. Give s3://BUCKET/PREFIX, https://HOST/PATH or a folder.");
  }
  return transfer::parse_remote(invocation.operands.front(), invocation.environment);
}

std::unique_ptr<transfer::Remote> remote_at(const transfer::Address& address,
                                            transfer::RemoteUse use, const Invocation& invocation) {
  transfer::RequestLimits limits;
  limits.timeout =
      invocation.parsed(silence_option.name, parse_time_to_wait).value_or(limits.timeout);
  limits.retries = invocation.parsed(retries_option.name, parse_count).value_or(limits.retries);
  limits.time_limit =
      invocation.parsed(time_limit_option.name, parse_time_to_wait).value_or(limits.time_limit);
  return transfer::open_remote(address, use, invocation.environment, limits);
}

transfer::TransferOptions transfer_options_of(const Invocation& invocation) {
  transfer::TransferOptions options{.is_dry_run = invocation.has("--dry-run"),
                                    .watcher = terminal_stage_watcher()};
  options.jobs =
      invocation.parsed(transfer_jobs_option.name, parse_transfer_jobs).value_or(options.jobs);
  return options;
}

void prepare_signals_for_transfer() {
  // A server that hangs up is an error like any other.
  std::signal(SIGPIPE, SIG_IGN);
  defer_signals_for_cleanup();
  // `run --remote` starts us with signals blocked, and ends us by this one.
  sigset_t termination;
  ::sigemptyset(&termination);
  ::sigaddset(&termination, SIGTERM);
  ::sigprocmask(SIG_UNBLOCK, &termination, nullptr);
}

/// Returns the entries that have one of the keys, or all entries if there are no keys.
std::vector<StoredEntry> with_keys(std::vector<StoredEntry> entries,
                                   std::span<const std::string> keys) {
  if (keys.empty()) {
    return entries;
  }
  std::ranges::sort(entries, {}, &StoredEntry::key);
  const auto hex_of = [](const StoredEntry& entry) { return entry.key.hex(); };
  std::map<Digest, StoredEntry> chosen;
  for (const std::string& key : keys) {
    const std::string start = to_lower(key);
    if (!is_hex(start)) {
      // It may be a URL in the wrong place, so it is not repeated.
      throw InvalidValue("what follows the URL must be keys, as 'syclcache list' shows them.");
    }
    const auto first = std::ranges::lower_bound(entries, start, {}, hex_of);
    const auto last = std::ranges::lower_bound(entries, start + 'g', {}, hex_of);
    if (last - first > 1) {
      throw InvalidValue(concat(last - first, " keys start with '", key, "'. Give more digits."));
    }
    if (first != last) {
      chosen.emplace(first->key, *first);
    } else if (Digest::from_hex(start)) {
      // An entry may be evicted at any time, which must not keep the others from going.
      print_warning(concat("there is no entry ", start, '.'));
    } else {
      throw InvalidValue(concat("no key starts with '", key, "'. See 'syclcache list'."));
    }
  }
  entries.clear();
  for (const auto& [key, entry] : chosen) {
    entries.push_back(entry);
  }
  return entries;
}

transfer::GroupChoice chosen_groups(const Invocation& invocation) {
  const TargetChoice targets = chosen_targets(invocation);
  const std::vector<Api> apis = chosen_apis(invocation);
  if (invocation.has("--target") && targets.named.empty() && !targets.native) {
    print_warning("--target names no target, so the pull is for all.");
  }
  transfer::GroupChoice choice;
  if (apis.size() == 1) {
    choice.limit_to(apis.front());
  }
  for (const Target* target : targets.named) {
    choice.add_target(*target);
  }
  if (targets.native) {
    const DeviceList survey = find_drivers(invocation).find_devices(apis);
    std::vector<DeviceIdentity> devices;
    devices.reserve(survey.devices.size());
    for (const PresentDevice& device : survey.devices) {
      devices.push_back(device.profile.identity);
    }
    // No warnings, which `run --remote` would repeat in each job: a loader may well be absent.
    std::ranges::for_each(survey.problems, print_note);
    if (devices.empty()) {
      print_warning("this machine has no device to pull for. 'syclcache devices' says why.");
    }
    choice.add_devices(devices);
  }
  return choice;
}

} // namespace

ExitStatus push_action(const Invocation& invocation) {
  const transfer::Address address = address_of(invocation);
  const auto remote = remote_at(address, transfer::RemoteUse::Push, invocation);
  const transfer::TransferOptions options = transfer_options_of(invocation);
  check_root_is_vouched_for(invocation);
  note_other_caches(invocation);
  warn_of_target_list(invocation);
  const std::string& root = invocation.settings().dir;
  admin::Query query = query_of(invocation);
  // A profile holds inputs.
  query.with_profiles = !invocation.has("--no-inputs");
  admin::Selection selection = admin::select_entries(root, query);
  const std::vector<StoredEntry> entries =
      with_keys(std::move(selection.entries), std::span(invocation.operands).subspan(1));

  prepare_signals_for_transfer();
  transfer::TransferReport report = transfer::push(
      root, entries, *remote,
      {.inputs = invocation.has("--no-inputs") ? transfer::Inputs::Drop : transfer::Inputs::Keep,
       .replaces = invocation.has("--replace"),
       .notice = [](std::uint64_t count) { print_warning(withheld_entries(count)); }},
      options);
  report.errors.insert(report.errors.end(), selection.errors.begin(), selection.errors.end());
  return report_transfer(invocation, Direction::Push, address, report);
}

ExitStatus pull_action(const Invocation& invocation) {
  if (invocation.operands.size() > 1) {
    throw InvalidValue("give one URL, and nothing after it.");
  }
  const transfer::Address address = address_of(invocation);
  const auto remote = remote_at(address, transfer::RemoteUse::Pull, invocation);
  const transfer::TransferOptions options = transfer_options_of(invocation);
  prepare_signals_for_transfer();
  return report_transfer(
      invocation, Direction::Pull, address,
      transfer::pull(invocation.settings(), *remote, chosen_groups(invocation), options));
}

} // namespace syclcache::cli
