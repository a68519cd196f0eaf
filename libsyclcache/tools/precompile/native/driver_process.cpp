#include "precompile/native/driver_process.hpp"

#include "cache/reporting.hpp"
#include "config/paths.hpp"
#include "config/units.hpp"
#include "intel/quirks.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "precompile/native/helper_protocol.hpp"
#include "precompile/workspace.hpp"
#include "store/history.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <system_error>
#include <type_traits>

// In an encoded device list, members follow each other without names. A string or a list starts
// with its length.
namespace syclcache {
namespace {

template <class T>
concept IsPlainValue = std::is_trivially_copyable_v<T>;

/// Lists the members once, for both encoding and decoding.
template <class Transfer>
void transfer_members(Transfer& transfer, PresentDevice& device) {
  auto& [identity, why_uncacheable, files_modified, running_driver, driver_has_cache,
         dpcpp_has_cache, quirks] = device.profile;
  auto& [api, vendor, name, id, architecture, features, driver_version, driver_library, compiler,
         files, settings, target] = identity;
  transfer(device.index, why_uncacheable, api, vendor, name, id, architecture, features,
           driver_version, driver_library, compiler, settings, target);
  transfer(files.for_all, files.for_source, files.for_spirv, files_modified);

  DeviceCapabilities& can = device.capabilities;
  transfer(can.name, can.is_cpu, can.is_gpu, can.ip_version, can.pci_id, can.is_intel_cpu_runtime,
           can.builds_source, can.builds_spirv, can.has_fp16, can.has_fp64, can.has_atomic64,
           can.has_images, can.has_matrix_units, can.has_native_bfloat16, can.sub_group_sizes,
           can.max_work_group_size, can.max_work_item_sizes);
}

template <class Transfer>
void transfer_members(Transfer& transfer, Field& field) {
  transfer(field.name, field.value);
}

class DeviceListWriter {
public:
  template <class... Values>
  void operator()(Values&... values) {
    (put(values), ...);
  }

  std::string encoded;

private:
  template <class Value>
  void put(Value& value) {
    if constexpr (IsPlainValue<Value>) {
      encoded += bytes_of(value);
    } else if constexpr (requires { value.size(); }) {
      encoded += bytes_of(value.size());
      for (auto& item : value) {
        put(item);
      }
    } else {
      transfer_members(*this, value);
    }
  }
};

class DeviceListReader {
public:
  explicit DeviceListReader(std::string_view encoded) : reader_(encoded) {}

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }

private:
  template <class Value>
  void get(Value& value) {
    if constexpr (IsPlainValue<Value>) {
      value = reader_.read<Value>();
    } else if constexpr (requires { value.size(); }) {
      for (auto left = reader_.read<std::size_t>(); left > 0; --left) {
        value.push_back({});
        get(value.back());
      }
    } else {
      transfer_members(*this, value);
    }
  }

  ByteReader reader_;
};

/// Drivers start in a second or so, but may first have to be read over a network.
constexpr std::chrono::minutes helper_timeout{2};

constexpr char scratch_root[] = "cache";
constexpr char scratch_log[] = "cache.log";

} // namespace

std::string encode_devices(DeviceList device_list) {
  DeviceListWriter writer;
  writer(device_list.devices, device_list.problems);
  return std::move(writer.encoded);
}

DeviceList decode_devices(std::string_view encoded) {
  DeviceList device_list;
  DeviceListReader reader(encoded);
  reader(device_list.devices, device_list.problems);
  return device_list;
}

std::vector<Destination> destinations_of(std::span<const PresentDevice> devices) {
  std::vector<Destination> destinations;
  for (auto device = devices.begin(); device != devices.end(); ++device) {
    const auto is_equal = [&](const PresentDevice& other) {
      return other.profile.identity == device->profile.identity &&
             other.capabilities.name == device->capabilities.name;
    };
    if (std::none_of(devices.begin(), device, is_equal)) {
      destinations.push_back(
          {device->api(), device->target(), device->capabilities, device->index});
    }
  }
  return destinations;
}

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

DeviceList DriverProcess::find_devices(std::span<const Api> apis) {
  DeviceList device_list;
  for (const Api api : apis) {
    const Workspace workspace;
    const std::string failure = ask(workspace, {std::string(name_of(api))}, helper_timeout).failure;
    use_digests_of(concat(workspace.path(), '/', scratch_root));
    const auto encoded = failure.empty() ? workspace.read(helper_file::devices) : std::nullopt;
    const DeviceList found =
        encoded
            ? decode_devices(*encoded)
            : DeviceList{.problems = {failure.empty() ? "the driver ended its process" : failure}};
    device_list.devices.insert(device_list.devices.end(), found.devices.begin(),
                               found.devices.end());
    for (const std::string& problem : found.problems) {
      device_list.problems.push_back(concat(name_of(api), ": ", problem));
    }
  }
  return device_list;
}

HookTrial DriverProcess::try_hook(Api api, const std::string& hook) const {
  const Workspace workspace;
  workspace.write(helper_file::hook, hook);
  const std::string failure =
      ask(workspace, {std::string(name_of(api)), helper_file::trial}, helper_timeout).failure;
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

CompilerOutput DriverProcess::build(BuildRequest request, const PresentDevice& device,
                                    std::optional<os::Duration> timeout) const {
  // To the helper, a part is an image like any other.
  request.part.reset();
  for (BuildRequest& input : request.inputs) {
    input.part.reset();
  }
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
      helper_timeout);
  const auto nanoseconds = parse_unsigned(workspace.read(helper_file::start_time).value_or(""));
  return nanoseconds ? std::optional(os::Duration(*nanoseconds)) : std::nullopt;
}

DriverCompiler::DriverCompiler(DriverProcess drivers, std::span<const Api> apis)
    : drivers_(std::move(drivers)), device_list_(drivers_.find_devices(apis)) {
  if (device_list_.devices.empty()) {
    const std::string causes = join(device_list_.problems, "; ");
    throw InvalidValue(concat("--target native finds no device",
                              causes.empty() ? "" : concat(" (", causes, ')'),
                              ". Install a driver, or name a GPU, as in --target intel_gpu_pvc."));
  }
}

const PresentDevice& DriverCompiler::device_for(const PredictedBuild& build) const {
  const Destination& place = *build.destination;
  return *std::find_if(device_list_.devices.begin(), device_list_.devices.end(),
                       [&](const auto& device) {
                         return device.api() == place.api && device.index == place.device_index;
                       });
}

std::optional<Omission> DriverCompiler::omission_for(const PredictedBuild& build) const {
  const PresentDevice& device = device_for(build);
  const auto omission = [&](OmissionKind kind, std::string reason) {
    return Omission{build.name, build.destination, kind, std::move(reason)};
  };
  if (!device.capabilities.builds_spirv && has_image_of(ImageFormat::Spirv, build.request)) {
    return omission(OmissionKind::NotNeeded, "it is SPIR-V, which the driver does not take");
  }
  if (!device.capabilities.builds_source && has_image_of(ImageFormat::Source, build.request)) {
    return omission(OmissionKind::NotNeeded, "it is OpenCL C, which the driver does not take");
  }
  if (has_image_of(ImageFormat::Native, build.request)) {
    return omission(OmissionKind::Unpredictable, "it takes a binary that was made for one device");
  }
  if (link_is_a_build(device.api(), build.request.inputs.size())) {
    return omission(OmissionKind::Unpredictable, "it is a link of one module");
  }
  if (!device.why_not_cached().empty()) {
    return omission(OmissionKind::Unpredictable, device.why_not_cached());
  }
  return std::nullopt;
}

Candidate DriverCompiler::entry_for(const PredictedBuild& build) const {
  return own_candidate(build.request, device_for(build).profile);
}

std::vector<std::string> DriverCompiler::setup_for(const PredictedBuild& build) const {
  const PresentDevice& device = device_for(build);
  return {std::string(name_of(device.api())), concat(device.index)};
}

CompilerOutput DriverCompiler::compile(const PredictedBuild& build,
                                       std::optional<os::Duration> timeout) const {
  const PresentDevice& device = device_for(build);
  CompilerOutput output = drivers_.build(build.request, device, timeout);
  // A record's time has the start in it only if the program paid for it in that build.
  if (output.failure.empty() && !build.recorded_time) {
    output.net_time -= std::min(output.net_time, start_time_of(device));
  }
  return output;
}

os::Duration DriverCompiler::start_time_of(const PresentDevice& device) const {
  const std::lock_guard lock(mutex_);
  const auto [known, is_new] = start_times_.try_emplace(&device);
  if (is_new) {
    known->second = drivers_.time_start(device).value_or(os::Duration::max());
  }
  return known->second;
}

} // namespace syclcache
