// Opens the library that it is given, asks the dynamic linker for symbols in every way, and creates
// modules. Then it tries each OpenCL layer as a loader would.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef int (*Create)(void*, void*, void*, void*, void*);

static void report(const char* scope, void* handle, const char* name) {
  const int found = dlsym(handle, name) != NULL;
  printf("%s %s: %s, %s\n", scope, name, found ? "found" : "absent",
         dlerror() != NULL ? "error" : "no error");
}

static void report_all(void) {
  const char* names[] = {"getpid", "main", "nothing", "zeModuleCreate"};
  for (int index = 0; index < 4; ++index) {
    report("default", RTLD_DEFAULT, names[index]);
    report("next", RTLD_NEXT, names[index]);
    report("program", dlopen(NULL, RTLD_NOW), names[index]);
  }
}

int main(int count, char** arguments) {
  report_all();
  void* loader = count > 1 ? dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL) : NULL;
  if (loader == NULL) {
    return 1;
  }
  Create create = NULL;
  *(void**)&create = dlsym(loader, "zeModuleCreate");
  for (int call = 0; call < 3; ++call) {
    const int result = create(NULL, NULL, NULL, NULL, NULL);
    printf("created %d, %s\n", result, dlerror() != NULL ? "error" : "no error");
  }
  const char* layer = getenv("OPENCL_LAYERS");
  if (layer != NULL) {
    dlopen(layer, RTLD_LAZY | RTLD_LOCAL);
  }
  puts("done");
  return 0;
}
