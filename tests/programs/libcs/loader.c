// Stands in for Level Zero's loader, which runs under none of these C libraries. It also serves as
// a name service module, and says on being loaded what dlsym finds.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

__attribute__((constructor)) static void announce(void) {
  printf("the library finds getpid: %d\n", dlsym(RTLD_DEFAULT, "getpid") != NULL);
  printf("and a name that nobody has: %d\n", dlsym(RTLD_DEFAULT, "zeNothing") != NULL);
}

int zeModuleCreate(void) {
  return 42;
}
