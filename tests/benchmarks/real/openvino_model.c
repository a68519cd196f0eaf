// Usage: openvino_model LIBRARY MODEL
//
// Has OpenVINO compile a model for the GPU, and runs nothing. LIBRARY is that of its C interface.
#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>

int main(int argc, char** argv) {
  void* library = argc == 3 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (library == NULL) {
    fputs("OpenVINO's library cannot be opened\n", stderr);
    return 1;
  }
  int (*create_core)(void**) = NULL;
  int (*compile)(void*, const char*, const char*, size_t, void**, ...) = NULL;
  *(void**)&create_core = dlsym(library, "ov_core_create");
  *(void**)&compile = dlsym(library, "ov_core_compile_model_from_file");
  void* core = NULL;
  void* compiled = NULL;
  if (create_core(&core) != 0 || compile(core, argv[2], "GPU", 0, &compiled) != 0) {
    fputs("the model cannot be compiled\n", stderr);
    return 1;
  }
  puts("compiled");
  return 0;
}
