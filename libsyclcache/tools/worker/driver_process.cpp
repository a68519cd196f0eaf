#include "worker/driver_process.hpp"

#include "cache/reporting.hpp"
#include "config/paths.hpp"
#include "config/units.hpp"
#include "os/text.hpp"
#include "store/entry.hpp"
#include "store/history.hpp"
#include "worker/protocol.hpp"

#include <csignal>
#include <cstring>
#include <system_error>

#include <unistd.h>

namespace syclcache {
namespace {

/// Drivers start in a second or so, but may first have to be read over a network.
constexpr std::chrono::minutes question_timeout{2};

std::string scratch_root(const Workspace& workspace) {
  return workspace.path() + "/cache";
}

std::string why_worker_ended(const os::ProcessResult& result, std::optional<os::Duration> timeout) {
  if (result.timed_out) {
    return concat("the driver was stopped",
                  timeout ? concat(" at the timeout of ", format_duration(*timeout)) : "");
  }
  if (result.signal == SIGXCPU) {
    return "the driver was stopped at its limit of processor time";
  }
  return result.status ? concat("the driver ended its process with exit status ", *result.status)
                       : concat("the driver crashed with signal ", result.signal, " (",
                                ::strsignal(result.signal), ')');
}

/// Returns the reply's failure, if any, and its log.
CompilerOutput failure_in(const JobReply& reply, std::optional<os::Duration> timeout) {
  if (reply.succeeded()) {
    return {};
  }
  return {.failure = reply.answer ? std::string(reply.field("failure"))
                                  : why_worker_ended(reply.process, timeout),
          .log =
              reply.field("log").empty() ? reply.process.errors : std::string(reply.field("log")),
          .has_crashed = !reply.answer,
          .was_begun = reply.was_begun};
}

} // namespace

DriverProcess::DriverProcess(std::string helper, os::Environment environment,
                             std::string working_folder)
    : helper_(std::move(helper)), environment_(std::move(environment)),
      working_folder_(std::move(working_folder)) {
  environment_["NEO_CACHE_PERSISTENT"] = "0";
  environment_.erase(summary_file_variable);
  // A worker has a cache of its own, for the digests of files. So the real one is written by a
  // process that no driver can bring down, and a worker that is killed leaves no lease in it.
  environment_["SYCLCACHE_MODE"] = "rebuild";
  environment_["SYCLCACHE_LOG"] = "off";
}

os::Command DriverProcess::command(const Workspace& workspace, const PresentDevice& device) const {
  // A program's folder may be removed as soon as it has ended.
  const std::string folder = working_folder_ + '.';
  os::Command command{{helper_}, environment_, os::status_of(folder) ? folder : ""};
  os::Environment& variables = command.environment;
  variables["SYCLCACHE_DIR"] = escaped_path(scratch_root(workspace));
  digests_.save_all(scratch_root(workspace));
  // PoCL's own cache has no switch, and its key lacks some of the settings.
  variables["POCL_CACHE_DIR"] = workspace.path() + "/pocl";
  // The worker is shown a program's driver alone, which the program may have found in any way.
  if (!device.driver_path.empty()) {
    workspace.write("driver.icd", device.driver_path + '\n');
    // The CUDA toolkit's loader puts no slash between the folder and a file's name.
    variables["OCL_ICD_VENDORS"] = workspace.path() + '/';
    variables.erase("OCL_ICD_FILENAMES");
  }
  if (const std::size_t slash = device.loader_path.rfind('/'); slash != std::string::npos) {
    std::string& folders = variables["LD_LIBRARY_PATH"];
    folders += concat(folders.empty() ? "" : ":", device.loader_path.substr(0, slash));
    // A Python wheel's copy has a hash in its name, and may be the only loader on the machine.
    const std::string_view name = loader_names[device.api()];
    if (device.loader_path.substr(slash + 1).starts_with(concat(name, '-')) &&
        ::symlink(device.loader_path.c_str(),
                  concat(workspace.path(), '/', name, ".so.1").c_str()) == 0) {
      folders += concat(':', workspace.path());
    }
  }
  // NVIDIA's driver makes a context three times as fast with one queue to the GPU.
  if (device.profile.quirks->context_size > 0) {
    variables.try_emplace("CUDA_DEVICE_MAX_CONNECTIONS", "1");
  }
  return command;
}

std::shared_ptr<Worker> DriverProcess::start_worker() const try {
  return std::make_shared<Worker>(
      [this](const Workspace& workspace) { return command(workspace, {}); });
} catch (const std::system_error& error) {
  if (os::status_of(helper_)) {
    throw;
  }
  throw InvalidValue(concat(error.what(), ". Install syclcache again."));
}

DeviceList DriverProcess::find_devices(std::span<const Api> apis) {
  DeviceList device_list;
  for (const Api api : apis) {
    const std::shared_ptr<Worker> worker = start_worker();
    const JobReply reply = worker->ask(encode_fields({{"task", std::string(worker_task::devices)},
                                                      {"api", std::string(name_of(api))}}),
                                       {question_timeout});
    use_digests_of(scratch_root(worker->workspace()));
    const DeviceList found =
        reply.succeeded() ? decode_devices(reply.field("devices"))
                          : DeviceList{.problems = {failure_in(reply, question_timeout).failure}};
    finders_[api] = found.devices.empty() ? nullptr : worker;
    device_list.devices.insert(device_list.devices.end(), found.devices.begin(),
                               found.devices.end());
    for (const std::string& problem : found.problems) {
      device_list.problems.push_back(concat(name_of(api), ": ", problem));
    }
  }
  return device_list;
}

HookTrial DriverProcess::try_hook(Api api, const std::string& hook) const {
  const std::shared_ptr<Worker> worker = start_worker();
  const Workspace& workspace = worker->workspace();
  const JobReply reply = worker->ask(encode_fields({{"task", std::string(worker_task::trial)},
                                                    {"api", std::string(name_of(api))},
                                                    {"hook", hook},
                                                    {"file", workspace.path() + "/trial"}}),
                                     {question_timeout});
  const Fields facts = decode_fields(workspace.read("trial").value_or(""));
  const auto fact = [&facts](std::string_view name) { return std::string(value_of(facts, name)); };
  // Every build that passes through a hook leaves a record, whether it can be cached or not.
  const auto tree = Tree::open(scratch_root(workspace));
  return {.lacks_loader = !fact(trial_fact::lacks_loader).empty(),
          .loader = fact(trial_fact::loader),
          .was_loaded = !fact(trial_fact::was_loaded).empty(),
          .load_error = fact(trial_fact::load_error),
          .has_built = !fact(trial_fact::has_built).empty(),
          .was_intercepted = tree && !read_misses(*tree).empty(),
          .failure = failure_in(reply, question_timeout).failure};
}

Workers& DriverProcess::workers_for(const PresentDevice& device) const {
  const std::lock_guard lock(mutex_);
  const Digest kind = kind_of(device.profile.identity);
  if (const auto known = workers_.find(kind); known != workers_.end()) {
    return known->second;
  }
  const auto launcher = [this, device](const Workspace& place) { return command(place, device); };
  const std::string opening =
      encode_fields({{"task", std::string(worker_task::open)}, {"device", encode_device(device)}});
  Workers& workers = workers_.try_emplace(kind, launcher, opening).first->second;
  workers.adopt(std::exchange(finders_[device.api()], nullptr));
  return workers;
}

CompilerOutput DriverProcess::build(BuildRequest request, const PresentDevice& device,
                                    const JobControl& control, bool warms_up) const {
  // To the worker, a part is an image like any other.
  request.part.reset();
  for (BuildRequest& input : request.inputs) {
    input.part.reset();
  }
  const std::string job =
      encode_fields({{"task", std::string(worker_task::build)},
                     {"key", make_key(request, device.profile.identity).encoded()},
                     {"request", record_request(request)},
                     {"folder", request.working_folder},
                     {"warm_up", warms_up ? "yes" : ""}});
  const JobReply reply = workers_for(device).run(job, flavour_of(request), control);
  if (!reply.succeeded()) {
    return failure_in(reply, reply.was_begun ? control.timeout : std::nullopt);
  }
  EntryDetails details = decode_details(reply.field("details"));
  return {.log = std::move(details.log),
          .binary = std::string(reply.field("binary")),
          .kernels = std::move(details.kernels),
          .answers = std::move(details.answers),
          .net_time = details.build_time};
}

void DriverProcess::stop_workers() const {
  const std::lock_guard lock(mutex_);
  finders_ = {};
  for (auto& [kind, workers] : workers_) {
    workers.stop();
  }
}

} // namespace syclcache
