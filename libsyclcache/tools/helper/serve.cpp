#include "helper/serve.hpp"

#include "backend/driver_profile.hpp"
#include "backend/level_zero/device.hpp"
#include "cache/present_device.hpp"
#include "helper/drivers.hpp"
#include "os/library.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"
#include "worker/protocol.hpp"
#include "worker/worker.hpp"

#include <cstdio>
#include <cstdlib>
#include <functional>

#include <dlfcn.h>
#include <fcntl.h>
#include <syclcache/error.hpp>
#include <unistd.h>

namespace syclcache {
namespace {

/// Builds a tiny program as any program would, through the loader and with no cache of its own, so
/// that only a hook can count it. `tell` gets each of the `trial_fact`s as soon as it is known.
/// Throws std::runtime_error.
void build_as_any_program(Api api, const std::string& hook,
                          const std::function<void(std::string_view, std::string_view)>& tell) {
  const auto find_loader = [api] { return os::library_named(loader_names[api]); };
  std::vector<DeviceHandle> devices;
  try {
    devices = device_finders[api]();
  } catch (const std::runtime_error&) {
    if (!find_loader()) {
      tell(trial_fact::lacks_loader, "yes");
    }
    throw;
  }
  if (const auto loader = find_loader()) {
    tell(trial_fact::loader, loader->path);
  }

  if (::dlopen(hook.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) {
    tell(trial_fact::was_loaded, "yes");
  } else if (::dlopen(hook.c_str(), RTLD_NOW) == nullptr) {
    // Loaders pass over such a file without a word.
    tell(trial_fact::load_error, ::dlerror());
  }

  if (!devices.empty()) {
    devices.front().build_plainly();
    tell(trial_fact::has_built, "yes");
  }
}

Fields try_hook(const Fields& job) {
  const os::File file = os::File::open_for_append(std::string(value_of(job, "file")));
  build_as_any_program(api_named(value_of(job, "api")).value(), std::string(value_of(job, "hook")),
                       [&file](std::string_view fact, std::string_view value) {
                         file.append(encode_fields({{std::string(fact), std::string(value)}}));
                       });
  return {};
}

DeviceList describe_devices(const std::vector<DeviceHandle>& handles) {
  DeviceList device_list;
  for (std::size_t index = 0; index < handles.size(); ++index) {
    try {
      device_list.devices.push_back(
          {index, handles[index].profile(), handles[index].open()->capabilities(0)});
    } catch (const std::runtime_error& trouble) {
      device_list.problems.push_back(concat("device ", index, ": ", trouble.what()));
    }
  }
  return device_list;
}

/// Makes a folder the working one for as long as the object lives. An empty path changes nothing.
class WorkingFolder {
public:
  explicit WorkingFolder(std::string_view path)
      : previous_(::open(".", O_PATH | O_CLOEXEC), "the working folder") {
    if (!path.empty() && ::chdir(std::string(path).c_str()) != 0) {
      os::throw_errno("enter", path);
    }
  }
  WorkingFolder(const WorkingFolder&) = delete;
  WorkingFolder& operator=(const WorkingFolder&) = delete;

  ~WorkingFolder() {
    if (previous_.descriptor() >= 0 && ::fchdir(previous_.descriptor()) != 0) {
      std::abort();
    }
  }

private:
  os::File previous_;
};

constinit std::atomic<bool> has_run_ocloc = false;

Fields run_ocloc(const Fields& job) {
  has_run_ocloc = true;
  using Invoke =
      int (*)(unsigned, const char**, std::uint32_t, const void*, const void*, const void*,
              std::uint32_t, const void*, const void*, const void*, void*, void*, void*, void*);
  void* library = ::dlopen(std::string(value_of(job, "library")).c_str(), RTLD_LAZY | RTLD_GLOBAL);
  const auto invoke =
      reinterpret_cast<Invoke>(library != nullptr ? ::dlsym(library, "oclocInvoke") : nullptr);
  if (invoke == nullptr) {
    throw std::runtime_error(::dlerror());
  }
  std::vector<const char*> arguments;
  for (const Field& field : job) {
    if (field.name == "argument") {
      arguments.push_back(field.value.c_str());
    }
  }
  const auto count = static_cast<unsigned>(arguments.size());
  arguments.push_back(nullptr);
  const WorkingFolder folder(value_of(job, "folder"));
  // With no sources and no outputs in memory, it reads and writes files as the program ocloc does.
  const int status = invoke(count, arguments.data(), 0, nullptr, nullptr, nullptr, 0, nullptr,
                            nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  std::fflush(nullptr);
  Fields answer{{"status", concat(static_cast<unsigned>(status) % 256)}};
  for (const os::Library& loaded : os::loaded_libraries()) {
    answer.push_back({"loaded", loaded.path});
  }
  return answer;
}

/// Holds what a worker keeps from one job to the next.
class Service {
public:
  explicit Service(Channel channel) : channel_(std::move(channel)) {}

  void run() {
    while (const std::optional<Message> message = channel_.receive()) {
      channel_.send(encode_fields(answer_or_explain(*message)));
    }
  }

private:
  Fields answer_or_explain(const Message& message) try {
    const Fields job = decode_fields(message.bytes);
    const std::string_view task = value_of(job, "task");
    if (task == worker_task::devices) {
      const Api api = api_named(value_of(job, "api")).value();
      return Fields{{"devices", encode_devices(describe_devices(find_devices(api)))}};
    }
    if (task == worker_task::open) {
      return open(decode_device(value_of(job, "device")));
    }
    if (task == worker_task::build) {
      return build(job);
    }
    return task == worker_task::ocloc ? run_ocloc(job) : try_hook(job);
  } catch (const error& failure) {
    // The message goes on with the log.
    const std::string text = failure.what();
    return Fields{{"failure", text.substr(0, text.find(":\n"))}, {"log", failure.build_log()}};
  } catch (const std::exception& failure) {
    return Fields{{"failure", failure.what()}};
  }

  static std::vector<DeviceHandle> find_devices(Api api) {
    note_driver_start();
    keep_write_backs_in_process();
    return device_finders[api]();
  }

  static bool is_meant(const DeviceHandle& handle, const PresentDevice& device) try {
    const DeviceProfile profile = handle.profile();
    return kind_of(profile.identity) == kind_of(device.profile.identity) &&
           profile.unit == device.profile.unit;
  } catch (const std::runtime_error&) {
    return false;
  }

  /// Opens the very device that was described. Another may be in exclusive mode, and be about to be
  /// opened by somebody's program.
  Fields open(const PresentDevice& device) {
    for (DeviceHandle& handle : find_devices(device.api())) {
      if (is_meant(handle, device)) {
        backend_ = handle.open();
        device_ = std::move(handle);
        return {};
      }
    }
    throw std::runtime_error("a worker does not find the same device and settings");
  }

  Fields build(const Fields& job) {
    if (!std::exchange(has_built_, true) && !value_of(job, "warm_up").empty()) {
      device_.build_plainly();
    }
    Fields answer;
    std::string reason = "the worker has found other settings, or another compiler";
    process_cache().send_builds_to(
        [&](const Key& key, Builder& builder, const BuildResult& result) {
          if (result.outcome != Outcome::Built) {
            return;
          }
          const Compilation& compilation = builder.compilation().value();
          if (result.is_outdated || !result.reason.empty()) {
            reason = result.is_outdated ? compilation.why_outdated : result.reason;
          } else if (key.encoded() == value_of(job, "key")) {
            BuildProduct product = builder.read_back();
            answer = {{"binary", std::string(product.binary.view())},
                      {"details", encode_details({.build_time = compilation.net_time,
                                                  .kernels = std::move(product.kernels),
                                                  .log = std::move(product.log),
                                                  .answers = std::move(product.answers)})}};
          }
        });
    const WorkingFolder folder(value_of(job, "folder"));
    try {
      backend_->make(parse_recorded_request(value_of(job, "request")), 0, {}, {});
    } catch (const error& failure) {
      // Such a module has been built, and its program is going to link it with others.
      if (failure.driver_code() != ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED) {
        throw;
      }
    }
    if (answer.empty()) {
      return {{"failure", "the driver built it, but the result cannot be cached"},
              {"log", reason + '\n'}};
    }
    return answer;
  }

  Channel channel_;
  DeviceHandle device_;
  std::shared_ptr<Backend> backend_;
  bool has_built_ = false;
};

} // namespace

bool is_ocloc_loaded() {
  return has_run_ocloc;
}

void serve_as_worker() {
  // A driver's own children must not keep the channel open, or read from it.
  Channel channel({::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "the channel"});
  if (std::freopen("/dev/null", "r", stdin) == nullptr) {
    os::throw_errno("open", "/dev/null");
  }
  // Releasing a driver's context may crash or hang.
  static Service& service = *new Service(std::move(channel));
  service.run();
}

} // namespace syclcache
