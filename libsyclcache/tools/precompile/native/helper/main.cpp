#include "backend/driver_profile.hpp"
#include "backend/level_zero/device.hpp"
#include "cache/write_back.hpp"
#include "key/key.hpp"
#include "os/library.hpp"
#include "os/text.hpp"
#include "precompile/native/driver_process.hpp"
#include "precompile/native/helper/drivers.hpp"
#include "precompile/native/helper/write_back.hpp"
#include "precompile/native/helper_protocol.hpp"

#include <syclcache/error.hpp>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string_view>

#include <dlfcn.h>

// This is syclcache-driver-helper. See precompile/native/helper_protocol.hpp for its arguments.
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

void write_answer(const std::string& folder, std::string_view name, std::string_view bytes) {
  const os::File file = os::File::open_for_append(concat(folder, '/', name));
  file.append(bytes);
  file.flush();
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

void answer(const std::string& folder, Api api, std::optional<std::uint64_t> index) {
  note_driver_start();
  keep_write_backs_in_process();
  const std::vector<DeviceHandle> handles = device_finders[api]();
  if (!index) {
    write_answer(folder, helper_file::devices, encode_devices(describe_devices(handles)));
    return;
  }
  if (*index >= handles.size()) {
    throw std::runtime_error("the device has gone");
  }
  const BuildRequest request = parse_recorded_request(
      os::read_file(concat(folder, '/', helper_file::request), UINT32_MAX).value_or(""));
  try {
    handles[*index].open()->make(request, 0, {}, {});
  } catch (const error& failure) {
    // Such a module has been stored, and its program is going to link it with others.
    if (failure.driver_code() != ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED) {
      throw;
    }
  }
}

void time_start(const std::string& folder, Api api, std::uint64_t index) {
  const DeviceHandle device = device_finders[api]().at(index);
  // Creating the first context is no part of any build.
  device.open();
  const auto time_build = [&device] {
    const os::Duration before = os::thread_processor_time();
    device.build_plainly();
    return os::thread_processor_time() - before;
  };
  const os::Duration first = time_build();
  write_answer(folder, helper_file::start_time,
               concat((first - std::min(first, time_build())).count()));
}

void try_hook(const std::string& folder, Api api) {
  constexpr std::size_t max_path_size = 4096;
  build_as_any_program(
      api, os::read_file(concat(folder, '/', helper_file::hook), max_path_size).value_or(""),
      [&folder](std::string_view fact, std::string_view value) {
        std::string encoded;
        append_field(encoded, fact, value);
        write_answer(folder, helper_file::trial, encoded);
      });
}

int answer_or_explain(std::span<char*> arguments) {
  if (arguments.size() == 2 && std::string_view(arguments[1]) == write_back_task) {
    write_back_for_program(arguments[0]);
    return 0;
  }
  if (arguments.size() == 2 && std::string_view(arguments[1]) == build_task) {
    build_for_program(arguments[0]);
    return 0;
  }
  if (arguments.size() != 3 && arguments.size() != 4) {
    std::fputs("This program is for syclcache's own use. See 'syclcache --help'.\n", stderr);
    return 2;
  }
  const std::string folder = arguments[1];
  try {
    const Api api = api_named(arguments[2]).value();
    const std::string_view task = arguments.size() == 4 ? arguments[3] : "";
    if (task == helper_file::trial) {
      try_hook(folder, api);
    } else if (const std::string_view start = helper_file::start_time; task.starts_with(start)) {
      time_start(folder, api, parse_unsigned(task.substr(start.size())).value());
    } else {
      answer(folder, api, parse_unsigned(task));
    }
    return 0;
  } catch (const error& failure) {
    // The message goes on with the log.
    const std::string_view message = failure.what();
    write_answer(folder, helper_file::failure, message.substr(0, message.find(":\n")));
    write_answer(folder, helper_file::log, failure.build_log());
  } catch (const std::exception& failure) {
    write_answer(folder, helper_file::failure, failure.what());
  }
  return 1;
}

} // namespace

} // namespace syclcache

int main(int argc, char** argv) {
  int status = 1;
  try {
    status = syclcache::answer_or_explain({argv, static_cast<std::size_t>(argc)});
  } catch (const std::exception& failure) {
    std::fputs(failure.what(), stderr);
  }
  // The answer is complete, and some drivers crash or hang while they shut down.
  std::_Exit(status);
}
