#include "device_library.hpp"

#ifndef ADDEND
#define ADDEND 30
#endif

SYCL_EXTERNAL std::uint32_t add_in_library(std::uint32_t value) {
  return value + ADDEND;
}
