#include "precompile/native/driver_process.hpp"

#include "cache/summary_file.hpp"
#include "config/paths.hpp"
#include "config/units.hpp"
#include "os/text.hpp"
#include "precompile/native/helper_protocol.hpp"
#include "precompile/workspace.hpp"
#include "store/history.hpp"

#include <csignal>
#include <cstring>
#include <system_error>

namespace syclcache {
namespace {

/// Drivers start in a second or so, but may first have to be read over a network.
constexpr std::chrono::minutes survey_timeout{2};

constexpr char scratch_root[] = "cache";
constexpr char scratch_log[] = "cache.log";

} // namespace

DriverProcess::DriverProcess(std::string helper, os::Environment environment)
    : helper_(std::move(helper)), environment_(std::move(environment)) {
  environment_["NEO_CACHE_PERSISTENT"] = "0";
  environment_.erase(summary_file_variable);
  // The helper builds whatever it is given into a cache of its own. So the real one is written by
  // a process that no driver can bring down, and a helper that is killed leaves no lease in it.
  environment_["SYCLCACHE_MODE"] = "rebuild";
  environment_["SYCLCACHE_LOG"] = "warning";
  for (const char* limit :
       {"SYCLCACHE_MAX_SIZE", "SYCLCACHE_MIN_IMAGE_SIZE", "SYCLCACHE_MAX_IMAGE_SIZE"}) {
    environment_[limit] = "0";
  }
}

CompilerOutput DriverProcess::ask(const Workspace& workspace, std::vector<std::string> arguments,
                                  std::optional<os::Duration> timeout,
                                  const std::string& working_folder) const {
  arguments.insert(arguments.begin(), {helper_, workspace.path()});
  // Drivers look for headers and for their config files from the working folder.
  os::Command command{std::move(arguments), environment_, working_folder + '.'};
  const std::string root = concat(workspace.path(), '/', scratch_root);
  command.environment["SYCLCACHE_DIR"] = escaped_path(root);
  command.environment["SYCLCACHE_LOG_FILE"] =
      escaped_path(concat(workspace.path(), '/', scratch_log));
  // PoCL's own cache has no switch, and its key lacks some of the settings.
  command.environment["POCL_CACHE_DIR"] = concat(workspace.path(), "/pocl");
  digests_.save_all(root);
  os::ProcessResult result;
  try {
    result = workspace.run(std::move(command), timeout);
  } catch (const std::system_error& error) {
    throw InvalidValue(concat(error.what(), ". Install syclcache again."));
  }
  if (result.succeeded()) {
    return {};
  }
  if (result.timed_out) {
    return {.failure =
                concat("the driver was stopped at the timeout of ", format_duration(*timeout)),
            .log = result.errors,
            .has_crashed = true};
  }
  if (result.signal == SIGXCPU) {
    return {.failure = "the driver was stopped at its limit of processor time",
            .log = result.errors,
            .has_crashed = true};
  }
  if (!result.status) {
    return {.failure = concat("the driver crashed with signal ", result.signal, " (",
                              ::strsignal(result.signal), ')'),
            .log = result.errors,
            .has_crashed = true};
  }
  const std::string log = workspace.read(helper_file::log).value_or("");
  const auto failure = workspace.read(helper_file::failure);
  return {.failure = failure.value_or(
              concat("the driver ended its process with exit status ", *result.status)),
          .log = log.empty() ? result.errors : log,
          .has_crashed = !failure};
}

DeviceSurvey DriverProcess::find_devices(std::span<const Api> apis) {
  DeviceSurvey survey;
  for (const Api api : apis) {
    const Workspace workspace;
    const std::string failure = ask(workspace, {std::string(name_of(api))}, survey_timeout).failure;
    use_digests_of(concat(workspace.path(), '/', scratch_root));
    const auto encoded = failure.empty() ? workspace.read(helper_file::devices) : std::nullopt;
    const DeviceSurvey found =
        encoded ? decode_survey(*encoded)
                : DeviceSurvey{
                      .problems = {failure.empty() ? "the driver ended its process" : failure}};
    survey.devices.insert(survey.devices.end(), found.devices.begin(), found.devices.end());
    for (const std::string& problem : found.problems) {
      survey.problems.push_back(concat(name_of(api), ": ", problem));
    }
  }
  return survey;
}

HookTrial DriverProcess::try_hook(Api api, const std::string& hook) const {
  const Workspace workspace;
  workspace.write(helper_file::hook, hook);
  const std::string failure =
      ask(workspace, {std::string(name_of(api)), helper_file::trial}, survey_timeout).failure;
  const Fields facts = decode_fields(workspace.read(helper_file::trial).value_or(""));
  const auto fact = [&facts](std::string_view name) { return std::string(value_of(facts, name)); };
  // Every build that passes through a hook leaves a record, whether it can be cached or not.
  const auto tree = Tree::open(concat(workspace.path(), '/', scratch_root));
  return {.lacks_loader = !fact(trial_fact::lacks_loader).empty(),
          .loader = fact(trial_fact::loader),
          .was_loaded = !fact(trial_fact::was_loaded).empty(),
          .load_error = fact(trial_fact::load_error),
          .has_built = !fact(trial_fact::has_built).empty(),
          .was_intercepted = tree && !read_misses(*tree).empty(),
          .failure = failure};
}

CompilerOutput DriverProcess::build(const BuildRequest& request, const PresentDevice& device,
                                    std::optional<os::Duration> timeout) const {
  const Workspace workspace;
  workspace.write(helper_file::request, record_request(request));
  CompilerOutput output = ask(workspace, {std::string(name_of(device.api())), concat(device.index)},
                              timeout, request.working_folder);
  if (!output.failure.empty()) {
    return output;
  }
  // Finding it by key also shows that the helper has met the same device and the same headers.
  const Store store(concat(workspace.path(), '/', scratch_root), StoreAccess::Writable);
  std::optional<Entry> entry = store.find(make_key(request, device.profile.identity), false);
  if (!entry) {
    return {"the driver built it, but the result cannot be cached",
            workspace.read(scratch_log).value_or("")};
  }
  return {.log = std::move(entry->details.log),
          .binary = std::string(entry->binary),
          .kernels = std::move(entry->details.kernels),
          .answers = std::move(entry->details.answers),
          .net_time = entry->details.build_time};
}

std::optional<os::Duration> DriverProcess::time_start(const PresentDevice& device) const {
  const Workspace workspace;
  ask(workspace,
      {std::string(name_of(device.api())), concat(helper_file::start_time, device.index)},
      survey_timeout);
  const auto nanoseconds = parse_unsigned(workspace.read(helper_file::start_time).value_or(""));
  return nanoseconds ? std::optional(os::Duration(*nanoseconds)) : std::nullopt;
}

} // namespace syclcache
