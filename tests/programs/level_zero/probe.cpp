// Asks the dynamic linker what programs that look for Level Zero ask it, with no loader in sight.
// It is built twice: as a program, and as a plug-in that the program opens.
#include <level_zero/ze_api.h>

#include <cstdio>
#include <cstring>
#include <initializer_list>

#include <dlfcn.h>

#pragma weak zeModuleCreate

namespace {

void report(const char* scope, void* handle, const char* name) {
  void* found = dlsym(handle, name);
  const char* error = dlerror();
  Dl_info place{};
  dladdr(found, &place);
  std::printf("%s %s: %s, %s\n", scope, name,
              found != nullptr ? std::strrchr(place.dli_fname, '/') + 1 : "not found",
              error == nullptr ? "no error" : std::strstr(error, "undefined symbol"));
}

} // namespace

extern "C" [[gnu::visibility("default")]] void probe() {
  for (const char* name : {"zeModuleCreate", "zeGetModuleProcAddrTable", "probe", "getpid"}) {
    report("default", RTLD_DEFAULT, name);
    report("next", RTLD_NEXT, name);
    report("program", dlopen(nullptr, RTLD_NOW), name);
  }
}

#ifdef PLUGIN_PATH
int main() {
  probe();
  reinterpret_cast<void (*)()>(dlsym(dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_LOCAL), "probe"))();
  const bool usable =
      zeModuleCreate != nullptr &&
      zeModuleCreate(nullptr, nullptr, nullptr, nullptr, nullptr) != ZE_RESULT_ERROR_UNINITIALIZED;
  std::printf("weak symbol: %s, %s\n", usable ? "usable" : "unusable",
              dlerror() == nullptr ? "no error" : "error");
  if (dlopen("libze_loader.so.1", RTLD_NOW | RTLD_LOCAL) != nullptr) {
    report("program, past a private loader,", dlopen(nullptr, RTLD_NOW), "zeModuleCreate");
  }
}
#endif
