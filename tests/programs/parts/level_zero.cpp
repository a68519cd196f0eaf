// parts_level_zero STEP...: see steps.hpp, and the table in Client::steps(). This file is also
// built as a plug-in, which plays steps on the program's client with its own calls to the loader.
#include "steps.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include <dlfcn.h>
#include <level_zero/loader/ze_loader.h>
#include <level_zero/zet_api.h>

namespace {

void check(ze_result_t result, const char* what) {
  if (result != ZE_RESULT_SUCCESS) {
    throw std::runtime_error(what + (" failed with " + std::to_string(result)));
  }
}

void print(ze_result_t result) {
  std::printf(" %#x", result);
}

void print_log(ze_module_build_log_handle_t log) {
  std::size_t size = 0;
  print(zeModuleBuildLogGetString(log, &size, nullptr));
  std::string text(size, '\0');
  print(zeModuleBuildLogGetString(log, &size, text.data()));
  std::printf(" '%s'", text.c_str());
}

void* opened(void* library) {
  if (library == nullptr) {
    throw std::runtime_error(dlerror());
  }
  return library;
}

/// The library prefers what it is linked to over anything that is preloaded.
void* open_deeply(const std::string& file) {
  return opened(dlopen(file.c_str(), RTLD_NOW | RTLD_DEEPBIND));
}

/// Until this is called, nothing shows that the program will use dlmopen.
void* open_in_new_namespace(const std::string& file) {
  const auto open = reinterpret_cast<decltype(&dlmopen)>(dlsym(RTLD_DEFAULT, "dlmopen"));
  return opened(open(LM_ID_NEWLM, file.c_str(), RTLD_LAZY));
}

void start_loader() {
  std::uint32_t count = 0;
  check(zeInit(0), "zeInit");
  check(zeDriverGet(&count, nullptr), "zeDriverGet");
}

#ifdef IS_PLUGIN
[[gnu::constructor]] void start_early_if_asked() {
  if (std::getenv("START_EARLY") != nullptr) {
    start_loader();
  }
}
#endif

class Client {
public:
  Client() {
    std::uint32_t count = 1;
    const ze_context_desc_t descriptor{ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    check(zeInit(0), "zeInit");
    check(zeDriverGet(&count, &driver_), "zeDriverGet");
    check(zeDeviceGet(driver_, &count, &device_), "zeDeviceGet");
    check(zeContextCreate(driver_, &descriptor, &context_), "zeContextCreate");
    // A plug-in in another namespace has another heap, so it must not make the list grow.
    kernels_.reserve(kernel_count);
  }

  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  ~Client() {
    destroy_kernels();
    destroy_module();
    destroy_log();
    zeContextDestroy(context_);
  }

  Steps steps() {
    using Value = const std::string&;
    return {
        {"image", [this](Value file) { images_ = {read_file(file)}; }},
        {"constant", [this](Value value) { constant_ = std::stoi(value); }},
        {"build", [this](Value options) { build(options); }},
        {"link",
         [this](Value file) {
           images_.push_back(read_file(file));
           build("");
         }},
        {"kernel", [this](Value number) { use_kernel(number); }},
        {"race", [this](Value) { race(); }},
        {"info", [this](Value) { print_cheap_answers(); }},
        {"owners", [this](Value) { print_owners(); }},
        {"log", [this](Value) { print_log(log_); }},
        {"binary", [this](Value) { reload_binary(); }},
        {"global",
         [this](Value) { print(zeModuleGetGlobalPointer(module_, "table", &size_, &address_)); }},
        {"function",
         [this](Value) { print(zeModuleGetFunctionPointer(module_, "add", &address_)); }},
        {"dynamic-link", [this](Value) { print(zeModuleDynamicLink(1, &module_, nullptr)); }},
        {"inspect", [this](Value) { inspect_linkage(); }},
        {"debug-info",
         [this](Value) {
           print(zetModuleGetDebugInfo(module_, ZET_MODULE_DEBUG_INFO_FORMAT_ELF_DWARF, &size_,
                                       nullptr));
         }},
        {"translate",
         [this](Value) { print(zelLoaderTranslateHandle(ZEL_HANDLE_MODULE, module_, &address_)); }},
        {"open", [this](Value file) { open_plugin(open_deeply(file)); }},
        {"isolate", [this](Value file) { open_plugin(open_in_new_namespace(file)); }},
        {"start", [](Value) { start_loader(); }},
        {"ask-isolated", [this](Value file) { ask_loader(open_in_new_namespace(file)); }},
        {"plug-in",
         [this](Value step) {
           std::fflush(stdout);
           play_in_plugin_(this, step.c_str());
         }},
        {"release", [this](Value) { destroy_module(); }},
        {"drop", [this](Value) { destroy_kernels(); }}};
  }

private:
  void open_plugin(void* plugin) {
    play_in_plugin_ = reinterpret_cast<decltype(play_in_plugin_)>(dlsym(plugin, "play_in_plugin"));
  }

  /// Starts a further loader, and makes a kernel of our module through it.
  void ask_loader(void* loader) {
    print(reinterpret_cast<decltype(&zeInit)>(dlsym(loader, "zeInit"))(0));
    std::uint32_t count = 0;
    print(reinterpret_cast<decltype(&zeDriverGet)>(dlsym(loader, "zeDriverGet"))(&count, nullptr));
    const std::string name = kernel_name("14");
    const ze_kernel_desc_t descriptor{ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, name.c_str()};
    print(reinterpret_cast<decltype(&zeKernelCreate)>(dlsym(loader, "zeKernelCreate"))(
        module_, &descriptor, &kernels_.emplace_back()));
    const bool is_missing = dlsym(loader, "zeNoSuchFunction") == nullptr;
    std::printf(" %d", static_cast<int>(is_missing && dlerror() != nullptr));
  }

  ze_result_t create(const std::string& options, int constant, ze_module_handle_t* module,
                     ze_module_build_log_handle_t* log) const {
    const std::uint32_t id = 1;
    const void* value = &constant;
    const ze_module_constants_t values{1, &id, &value};
    std::vector<const ze_module_constants_t*> constants(images_.size());
    constants[0] = constant != 0 ? &values : nullptr;
    std::vector<const char*> flags(images_.size(), options.c_str());
    std::vector<std::size_t> sizes;
    std::vector<const std::uint8_t*> inputs;
    // The program may free its images as soon as the call has returned.
    std::vector<std::string> copies = images_;
    for (const std::string& image : copies) {
      sizes.push_back(image.size());
      inputs.push_back(reinterpret_cast<const std::uint8_t*>(image.data()));
    }
    const ze_module_program_exp_desc_t program{ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC,
                                               nullptr,
                                               static_cast<std::uint32_t>(inputs.size()),
                                               sizes.data(),
                                               inputs.data(),
                                               flags.data(),
                                               constants.data()};
    const bool links = inputs.size() > 1;
    const ze_module_desc_t descriptor{ZE_STRUCTURE_TYPE_MODULE_DESC,
                                      links ? &program : nullptr,
                                      ZE_MODULE_FORMAT_IL_SPIRV,
                                      sizes[0],
                                      inputs[0],
                                      flags[0],
                                      links ? nullptr : constants[0]};
    const ze_result_t result = zeModuleCreate(context_, device_, &descriptor, module, log);
    for (std::string& image : copies) {
      std::ranges::fill(image, '\0');
    }
    return result;
  }

  void build(const std::string& options) {
    destroy_log();
    print(create(options, constant_, &module_, &log_));
  }

  void destroy_log() {
    if (log_ != nullptr) {
      zeModuleBuildLogDestroy(std::exchange(log_, nullptr));
    }
  }

  static ze_result_t create_kernel(ze_module_handle_t module, const std::string& number,
                                   ze_kernel_handle_t* kernel) {
    const std::string name = kernel_name(number);
    const ze_kernel_desc_t descriptor{ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, name.c_str()};
    return zeKernelCreate(module, &descriptor, kernel);
  }

  void use_kernel(const std::string& number) {
    ze_kernel_handle_t kernel = nullptr;
    print(create_kernel(module_, number, &kernel));
    if (kernel != nullptr) {
      ze_kernel_properties_t properties{ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};
      print(zeKernelGetProperties(kernels_.emplace_back(kernel), &properties));
      std::string name(64, '\0');
      std::size_t size = name.size();
      print(zeKernelGetName(kernel, &size, name.data()));
      std::printf(" %s with %u arguments", name.c_str(), properties.numKernelArgs);
    }
  }

  /// Creates four modules on this thread. Two threads then create all kernels of each.
  void race() const {
    std::vector<ze_module_handle_t> modules;
    for (int value = 1; value <= 4; ++value) {
      check(create("", value, &modules.emplace_back(), nullptr), "zeModuleCreate");
    }
    std::atomic<int> created = 0;
    on_threads(2 * modules.size(), [&](std::size_t thread) {
      for (std::size_t index = 0; index < kernel_count; ++index) {
        const std::size_t number = first_kernel + ((index + (5 * thread)) % kernel_count);
        ze_kernel_handle_t kernel = nullptr;
        if (create_kernel(modules[thread / 2], std::to_string(number), &kernel) ==
            ZE_RESULT_SUCCESS) {
          created += zeKernelDestroy(kernel) == ZE_RESULT_SUCCESS ? 1 : 0;
        }
      }
    });
    std::printf(" %d kernels", created.load());
    std::ranges::for_each(modules, zeModuleDestroy);
  }

  /// None of these should need the whole image to be built.
  void print_cheap_answers() const {
    ze_module_properties_t properties{ZE_STRUCTURE_TYPE_MODULE_PROPERTIES, nullptr, 0xff};
    print(zeModuleGetProperties(module_, &properties));
    std::printf(" flags %u", properties.flags);
    for (std::uint32_t count : {0, 2, 100}) {
      std::vector<const char*> names(count);
      print(zeModuleGetKernelNames(module_, &count, names.data()));
      std::printf(" %u", count);
      for (const char* name : names) {
        std::printf("%s", name != nullptr ? name : "");
      }
    }
  }

  /// Only recent drivers have these two functions.
  void print_owners() const {
    void* function = nullptr;
    ze_module_handle_t module = nullptr;
    ze_device_handle_t device = nullptr;
    if (zeDriverGetExtensionFunctionAddress(driver_, "zeKernelGetModuleHandleExt", &function) ==
        ZE_RESULT_SUCCESS) {
      print(reinterpret_cast<ze_result_t (*)(ze_kernel_handle_t, ze_module_handle_t*)>(function)(
          kernels_.back(), &module));
      std::printf(module == module_ ? " own module" : " other module");
    }
    if (zeDriverGetExtensionFunctionAddress(driver_, "zeModuleGetDeviceHandleExt", &function) ==
        ZE_RESULT_SUCCESS) {
      print(reinterpret_cast<ze_result_t (*)(ze_module_handle_t, ze_device_handle_t*)>(function)(
          module_, &device));
      std::printf(device == device_ ? " own device" : " other device");
    }
  }

  void inspect_linkage() {
    ze_linkage_inspection_ext_desc_t descriptor{ZE_STRUCTURE_TYPE_LINKAGE_INSPECTION_EXT_DESC,
                                                nullptr, ZE_LINKAGE_INSPECTION_EXT_FLAG_IMPORTS};
    ze_module_build_log_handle_t log = nullptr;
    print(zeModuleInspectLinkageExt(&descriptor, 1, &module_, &log));
    if (log != nullptr) {
      zeModuleBuildLogDestroy(log);
    }
  }

  /// Makes a module of the binary, and counts its kernels.
  void reload_binary() const {
    std::size_t size = 0;
    check(zeModuleGetNativeBinary(module_, &size, nullptr), "asking for the size");
    std::vector<std::uint8_t> binary(size);
    check(zeModuleGetNativeBinary(module_, &size, binary.data()), "asking for the binary");
    const ze_module_desc_t descriptor{ZE_STRUCTURE_TYPE_MODULE_DESC, nullptr,
                                      ZE_MODULE_FORMAT_NATIVE, size, binary.data()};
    ze_module_handle_t copy = nullptr;
    std::uint32_t count = 0;
    check(zeModuleCreate(context_, device_, &descriptor, &copy, nullptr), "loading the binary");
    print(zeModuleGetKernelNames(copy, &count, nullptr));
    std::printf("/%u", count);
    zeModuleDestroy(copy);
  }

  void destroy_module() {
    if (module_ != nullptr) {
      print(zeModuleDestroy(std::exchange(module_, nullptr)));
    }
  }

  void destroy_kernels() { std::ranges::for_each(std::exchange(kernels_, {}), zeKernelDestroy); }

  ze_driver_handle_t driver_ = nullptr;
  ze_device_handle_t device_ = nullptr;
  ze_context_handle_t context_ = nullptr;
  std::vector<std::string> images_;
  int constant_ = 0;
  ze_module_handle_t module_ = nullptr;
  ze_module_build_log_handle_t log_ = nullptr;
  std::vector<ze_kernel_handle_t> kernels_;
  void (*play_in_plugin_)(void* client, const char* step) = nullptr;
  /// These take the answers that are not printed.
  std::size_t size_ = 0;
  void* address_ = nullptr;
};

} // namespace

extern "C" [[gnu::visibility("default")]] void play_in_plugin(void* client, const char* step) {
  // Another namespace has its own buffer for the standard output.
  play_step(static_cast<Client*>(client)->steps(), step);
  std::fflush(stdout);
}

int main(int argc, char** argv) {
  try {
    play(Client().steps(), {argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "parts_level_zero: %s\n", error.what());
    return 1;
  }
}
