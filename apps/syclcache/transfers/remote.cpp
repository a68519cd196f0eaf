#include "admin/own/listing.hpp"
#include "cli/transfer_actions.hpp"
#include "options/cache_options.hpp"
#include "options/compiler_options.hpp"
#include "options/destination_options.hpp"
#include "options/query_options.hpp"
#include "options/remote_options.hpp"
#include "options/values.hpp"
#include "os/interruption.hpp"
#include "output/console.hpp"
#include "output/phrases.hpp"
#include "output/stage_progress.hpp"
#include "transfer/remote/pull.hpp"
#include "transfer/remote/push.hpp"
#include "transfers/movement_report.hpp"

#include <algorithm>
#include <csignal>

namespace syclcache::cli {
namespace {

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
  transfer::Patience patience;
  patience.timeout =
      invocation.parsed(silence_option.name, parse_time_to_wait).value_or(patience.timeout);
  patience.retries = invocation.parsed(retries_option.name, parse_count).value_or(patience.retries);
  patience.time_limit =
      invocation.parsed(time_limit_option.name, parse_time_to_wait).value_or(patience.time_limit);
  return transfer::open_remote(address, use, invocation.environment, patience);
}

transfer::MovementOptions movement_options_of(const Invocation& invocation) {
  transfer::MovementOptions options{.is_dry_run = invocation.has("--dry-run"),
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

/// Those that have one of the keys, or all if there are no keys.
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
    const DeviceSurvey survey = find_drivers(invocation).find_devices(apis);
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
  const transfer::MovementOptions options = movement_options_of(invocation);
  check_root_is_vouched_for(invocation);
  note_other_caches(invocation);
  warn_of_target_list(invocation);
  const std::string& root = invocation.settings().dir;
  admin::Selection selection = admin::select_entries(root, query_of(invocation));
  const std::vector<StoredEntry> entries =
      with_keys(std::move(selection.entries), std::span(invocation.operands).subspan(1));

  prepare_signals_for_transfer();
  transfer::Movement movement = transfer::push(
      root, entries, *remote,
      {.inputs = invocation.has("--no-inputs") ? transfer::Inputs::Drop : transfer::Inputs::Keep,
       .replaces = invocation.has("--replace"),
       .notice = [](std::uint64_t count) { print_warning(withheld_entries(count)); }},
      options);
  movement.errors.insert(movement.errors.end(), selection.errors.begin(), selection.errors.end());
  return report_movement(invocation, Direction::Push, address, movement);
}

ExitStatus pull_action(const Invocation& invocation) {
  if (invocation.operands.size() > 1) {
    throw InvalidValue("give one URL, and nothing after it.");
  }
  const transfer::Address address = address_of(invocation);
  const auto remote = remote_at(address, transfer::RemoteUse::Pull, invocation);
  const transfer::MovementOptions options = movement_options_of(invocation);
  prepare_signals_for_transfer();
  return report_movement(
      invocation, Direction::Pull, address,
      transfer::pull(invocation.settings(), *remote, chosen_groups(invocation), options));
}

} // namespace syclcache::cli
