// The client, opening the loader by itself. With USE_TABLES it takes the functions for modules from
// the loader's tables. With the variable DEEPBIND, the loader does not call a preloaded dlsym.
#include "api.hpp"

#include <level_zero/ze_ddi.h>

#include <cstdio>
#include <cstdlib>

#include <dlfcn.h>

namespace {

void* loader = nullptr;

#define FIND(name) reinterpret_cast<decltype(&::name)>(dlsym(loader, #name))
#define FIND_NEXT(name) FIND(name),

/// The tables can be had only once the drivers are initialised. A newer loader's are longer.
template <class Table>
Table table_from(ze_result_t (*get)(ze_api_version_t, Table*)) {
  struct {
    Table table;
    void* room[64];
  } padded{};
  if (get(ZE_API_VERSION_CURRENT, &padded.table) != ZE_RESULT_SUCCESS) {
    std::fputs("the loader gives no table\n", stderr);
    std::exit(2);
  }
  return padded.table;
}

} // namespace

int main(int argc, char** argv) {
  const int binding = std::getenv("DEEPBIND") != nullptr ? RTLD_DEEPBIND : 0;
  loader = dlopen("libze_loader.so.1", RTLD_NOW | RTLD_LOCAL | binding);
  if (loader == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    return 2;
  }
  Api ze{FOR_EACH_FUNCTION(FIND_NEXT)};
  if (USE_TABLES && ze.zeInit(0) == ZE_RESULT_SUCCESS) {
    ze.zeModuleCreate = table_from(FIND(zeGetModuleProcAddrTable)).pfnCreate;
    const auto logs = table_from(FIND(zeGetModuleBuildLogProcAddrTable));
    ze.zeModuleBuildLogGetString = logs.pfnGetString;
    ze.zeModuleBuildLogDestroy = logs.pfnDestroy;
  }
  return run_client(ze, argc, argv);
}
