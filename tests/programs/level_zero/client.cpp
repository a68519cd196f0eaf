// A direct Level Zero client. It runs no kernel, so a simulated GPU will do. What it prints must
// not depend on whether the modules came from the cache.
#include "api.hpp"
#include "options.hpp"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <span>
#include <stdexcept>

#include <unistd.h>

namespace {

void check(ze_result_t result, const std::string& what) {
  if (result != ZE_RESULT_SUCCESS) {
    char code[16];
    std::snprintf(code, sizeof code, "%#x", result);
    throw std::runtime_error(what + " failed with " + code);
  }
}

template <class Item, class Function, class... Arguments>
std::vector<Item> list(Function function, Arguments... arguments) {
  std::uint32_t count = 0;
  check(function(arguments..., &count, nullptr), "counting");
  std::vector<Item> items(count);
  check(function(arguments..., &count, items.data()), "listing");
  return items;
}

void set_variable(const std::string& assignment) {
  if (const std::size_t equals = assignment.find('='); equals != std::string::npos) {
    setenv(assignment.substr(0, equals).c_str(), assignment.substr(equals + 1).c_str(), 1);
  }
}

/// The arrays that descriptors point into.
struct Arrays {
  std::vector<std::size_t> sizes;
  std::vector<const std::uint8_t*> modules;
  std::vector<const char*> flags;
  std::vector<std::vector<const void*>> values;
  std::vector<ze_module_constants_t> constants;
  std::vector<const ze_module_constants_t*> constant_lists;

  explicit Arrays(std::span<const Input> inputs) {
    constants.reserve(inputs.size());
    for (const Input& input : inputs) {
      sizes.push_back(input.bytes.size());
      modules.push_back(reinterpret_cast<const std::uint8_t*>(input.bytes.data()));
      flags.push_back(input.flags.c_str());
      values.emplace_back();
      for (const std::uint32_t& value : input.constant_values) {
        values.back().push_back(&value);
      }
      constants.push_back({static_cast<std::uint32_t>(input.constant_ids.size()),
                           input.constant_ids.data(), values.back().data()});
      constant_lists.push_back(input.constant_ids.empty() ? nullptr : &constants.back());
    }
  }
};

class Client {
public:
  Client(const Api& ze, const Options& options, ze_context_handle_t context)
      : ze_(ze), options_(options), context_(context) {}

  void use(ze_device_handle_t device) const {
    std::vector<ze_module_handle_t> modules;
    const std::size_t step = options_.static_link ? options_.inputs.size() : 1;
    for (std::size_t first = 0; first < options_.inputs.size(); first += step) {
      modules.push_back(create(device, std::span(options_.inputs).subspan(first, step)));
    }
    if (options_.dynamic_link) {
      ze_module_build_log_handle_t log = nullptr;
      const ze_result_t result =
          ze_.zeModuleDynamicLink(static_cast<std::uint32_t>(modules.size()), modules.data(), &log);
      // It holds addresses.
      check(ze_.zeModuleBuildLogDestroy(log), "destroying the log");
      if (result != ZE_RESULT_SUCCESS) {
        destroy(modules);
      }
      check(result, "linking");
    }
    if (!options_.save.empty()) {
      save(modules.back());
    }
    for (ze_module_handle_t module : modules) {
      describe(module);
    }
    destroy(modules);
  }

private:
  void destroy(std::span<const ze_module_handle_t> modules) const {
    for (ze_module_handle_t module : modules) {
      check(ze_.zeModuleDestroy(module), "destroying a module");
    }
  }

  ze_module_handle_t create(ze_device_handle_t device, std::span<const Input> inputs) const {
    Arrays arrays(inputs);
    ze_module_desc_t descriptor{ZE_STRUCTURE_TYPE_MODULE_DESC,
                                nullptr,
                                options_.native ? ZE_MODULE_FORMAT_NATIVE
                                                : ZE_MODULE_FORMAT_IL_SPIRV,
                                arrays.sizes[0],
                                arrays.modules[0],
                                arrays.flags[0],
                                arrays.constant_lists[0]};
    const ze_module_program_exp_desc_t program{ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC,
                                               nullptr,
                                               static_cast<std::uint32_t>(inputs.size()),
                                               arrays.sizes.data(),
                                               arrays.modules.data(),
                                               arrays.flags.data(),
                                               arrays.constant_lists.data()};
    const ze_base_desc_t unknown{static_cast<ze_structure_type_t>(0x7ffffff0), nullptr};
    if (options_.static_link) {
      // As DPC++ leaves them.
      descriptor = {ZE_STRUCTURE_TYPE_MODULE_DESC,
                    &program,
                    ZE_MODULE_FORMAT_IL_SPIRV,
                    1,
                    reinterpret_cast<const std::uint8_t*>(1),
                    options_.base_flags.empty() ? nullptr : options_.base_flags.c_str()};
    } else if (options_.source || options_.unterminated) {
      // Intel's driver has this format, and wants the text with its NUL.
      const std::uint32_t opencl_c = 3;
      std::memcpy(&descriptor.format, &opencl_c, sizeof opencl_c);
      descriptor.inputSize += options_.source ? 1 : 0;
    } else if (options_.unknown_extension) {
      descriptor.pNext = &unknown;
    }

    ze_module_handle_t module = nullptr;
    ze_module_build_log_handle_t log = nullptr;
    const auto start = std::chrono::steady_clock::now();
    const ze_result_t result = ze_.zeModuleCreate(context_, device, &descriptor, &module,
                                                  options_.no_log ? nullptr : &log);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (options_.timed) {
      std::printf("built in %.3f ms\n", time.count());
    }
    print_log(log);
    check(result, "creating a module");
    ze_module_properties_t properties{ZE_STRUCTURE_TYPE_MODULE_PROPERTIES};
    check(ze_.zeModuleGetProperties(module, &properties), "asking for properties");
    std::printf("module with%s imports\n",
                (properties.flags & ZE_MODULE_PROPERTY_FLAG_IMPORTS) != 0 ? "" : "out");
    return module;
  }

  void print_log(ze_module_build_log_handle_t log) const {
    if (log == nullptr) {
      return;
    }
    std::size_t size = 0;
    check(ze_.zeModuleBuildLogGetString(log, &size, nullptr), "measuring the log");
    std::string text(size, '?');
    check(ze_.zeModuleBuildLogGetString(log, &size, text.data()), "reading the log");
    check(ze_.zeModuleBuildLogDestroy(log), "destroying the log");
    std::printf("log of size %zu: %s\n", size, text.c_str());
  }

  void describe(ze_module_handle_t module) const {
    const bool has_choice = !options_.kernel.empty();
    for (const char* name : has_choice ? std::vector{options_.kernel.c_str()}
                                       : list<const char*>(ze_.zeModuleGetKernelNames, module)) {
      const ze_kernel_desc_t descriptor{ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, name};
      ze_kernel_handle_t kernel = nullptr;
      ze_kernel_properties_t properties{ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};
      check(ze_.zeKernelCreate(module, &descriptor, &kernel), "creating a kernel");
      check(ze_.zeKernelGetProperties(kernel, &properties), "asking about a kernel");
      check(ze_.zeKernelDestroy(kernel), "destroying a kernel");
      std::printf("kernel %s: %u arguments, sub-groups of %u\n", name, properties.numKernelArgs,
                  properties.maxSubgroupSize);
    }
    if (has_choice) {
      return;
    }
    std::size_t size = 0;
    void* address = nullptr;
    if (ze_.zeModuleGetGlobalPointer(module, options_.global.c_str(), &size, &address) ==
        ZE_RESULT_SUCCESS) {
      std::printf("global %s of size %zu\n", options_.global.c_str(), size);
    }
    address = nullptr;
    if (ze_.zeModuleGetFunctionPointer(module, options_.function.c_str(), &address) ==
        ZE_RESULT_SUCCESS) {
      std::printf("function %s\n", options_.function.c_str());
    }
  }

  void save(ze_module_handle_t module) const {
    std::size_t size = 0;
    check(ze_.zeModuleGetNativeBinary(module, &size, nullptr), "measuring the binary");
    std::string binary(size, '\0');
    check(
        ze_.zeModuleGetNativeBinary(module, &size, reinterpret_cast<std::uint8_t*>(binary.data())),
        "reading the binary");
    std::ofstream(options_.save, std::ios::binary) << binary;
  }

  const Api& ze_;
  const Options& options_;
  ze_context_handle_t context_;
};

void run(const Api& ze, const Options& options) {
  set_variable(options.set_before);
  check(ze.zeInit(0), "initialising");
  set_variable(options.set_after);
  if (!options.enter.empty() && chdir(options.enter.c_str()) != 0) {
    throw std::runtime_error("cannot enter " + options.enter);
  }
  ze_driver_handle_t driver = list<ze_driver_handle_t>(ze.zeDriverGet).at(0);
  const ze_context_desc_t descriptor{ZE_STRUCTURE_TYPE_CONTEXT_DESC};
  ze_context_handle_t context = nullptr;
  check(ze.zeContextCreate(driver, &descriptor, &context), "creating a context");
  const auto destroy = [&ze](ze_context_handle_t handle) { return ze.zeContextDestroy(handle); };
  std::unique_ptr<std::remove_pointer_t<ze_context_handle_t>, decltype(destroy)> owner(context,
                                                                                       destroy);

  const Client client(ze, options, context);
  for (ze_device_handle_t device : list<ze_device_handle_t>(ze.zeDeviceGet, driver)) {
    client.use(device);
    if (!options.all_devices) {
      break;
    }
    for (ze_device_handle_t part : list<ze_device_handle_t>(ze.zeDeviceGetSubDevices, device)) {
      client.use(part);
    }
  }
  check(destroy(owner.release()), "destroying the context");
}

} // namespace

int run_client(const Api& ze, int argc, char** argv) {
  try {
    run(ze, parse_options(argc, argv));
    return 0;
  } catch (const std::exception& error) {
    std::printf("error: %s\n", error.what());
    return 1;
  }
}
