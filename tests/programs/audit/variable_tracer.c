// Preloaded, it turns each getenv(NAME) into an access of "/variable/NAME", which strace shows in
// order with the files. It rewrites the start of libc's own function, because the GPU driver opens
// its compiler with RTLD_DEEPBIND, which no preloaded definition gets past.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static char* traced_getenv(const char* name) {
  char path[256];
  snprintf(path, sizeof path, "/variable/%s", name);
  (void)!access(path, F_OK);
  const size_t length = strlen(name);
  for (char** entry = environ; entry != NULL && *entry != NULL; ++entry) {
    if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
      return *entry + length + 1;
    }
  }
  return NULL;
}

__attribute__((constructor)) static void divert_getenv(void) {
  // "mov rax, ADDRESS" and "jmp rax".
  unsigned char jump[] = {0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xe0};
  const uintptr_t address = (uintptr_t)traced_getenv;
  memcpy(jump + 2, &address, sizeof address);
  char* code = dlsym(RTLD_NEXT, "getenv");
  const size_t offset = (uintptr_t)code % (size_t)getpagesize();
  if (mprotect(code - offset, offset + sizeof jump, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
    abort();
  }
  memcpy(code, jump, sizeof jump);
}
