// The device code of the SYCLBIN files. With IMPORTS a function is missing, and with EXPORTS there
// is only that function.
#include <sycl/ext/oneapi/kernel_properties/properties.hpp>

#define KERNEL                                                                                     \
  extern "C" SYCL_EXT_ONEAPI_FUNCTION_PROPERTY(                                                    \
      (sycl::ext::oneapi::experimental::single_task_kernel)) void

#if defined(IMPORTS)
SYCL_EXTERNAL int plus_three(int value);
#elif defined(EXPORTS)
SYCL_EXTERNAL int plus_three(int value) {
  return value + 3;
}
#else
static int plus_three(int value) {
  return value + 3;
}
#endif

#ifndef EXPORTS
KERNEL first(int* out) {
  *out = plus_three(*out);
}

KERNEL second(int* out) {
  *out *= 2;
}
#endif
