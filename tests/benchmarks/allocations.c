/* Counts each thread's allocations, in every library of the process. A driver's own threads thus
 * do not disturb the count. */
#include <errno.h>
#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

static _Thread_local size_t allocations;

size_t allocations_of_this_thread(void) {
  return allocations;
}

EXPORTED void* malloc(size_t size) {
  ++allocations;
  return __libc_malloc(size);
}

EXPORTED void* calloc(size_t count, size_t size) {
  ++allocations;
  return __libc_calloc(count, size);
}

EXPORTED void* realloc(void* block, size_t size) {
  ++allocations;
  return __libc_realloc(block, size);
}

EXPORTED void* aligned_alloc(size_t alignment, size_t size) {
  ++allocations;
  return __libc_memalign(alignment, size);
}

EXPORTED int posix_memalign(void** block, size_t alignment, size_t size) {
  *block = aligned_alloc(alignment, size);
  return *block ? 0 : ENOMEM;
}
