// A library that could call dlmopen at any time.
#include <dlfcn.h>

extern "C" [[gnu::visibility("default")]] void* open_in_new_namespace(const char* file) {
  return dlmopen(LM_ID_NEWLM, file, RTLD_NOW);
}
