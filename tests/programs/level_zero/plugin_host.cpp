// Runs the client as Python runs an extension module: the loader never enters the global scope.
// With the variable DEEPBIND, the plug-in prefers its own libraries' functions to preloaded ones.
#include <cstdio>
#include <cstdlib>

#include <dlfcn.h>

int main(int argc, char** argv) {
  const int binding = std::getenv("DEEPBIND") != nullptr ? RTLD_DEEPBIND : 0;
  void* plugin = dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_LOCAL | binding);
  void* entry = plugin != nullptr ? dlsym(plugin, "client_main") : nullptr;
  if (entry == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    return 2;
  }
  return reinterpret_cast<int (*)(int, char**)>(entry)(argc, argv);
}
