// Runs the client as Python runs an extension module: the loader never enters the global scope.
#include <cstdio>

#include <dlfcn.h>

int main(int argc, char** argv) {
  void* plugin = dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_LOCAL);
  void* entry = plugin != nullptr ? dlsym(plugin, "client_main") : nullptr;
  if (entry == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    return 2;
  }
  return reinterpret_cast<int (*)(int, char**)>(entry)(argc, argv);
}
