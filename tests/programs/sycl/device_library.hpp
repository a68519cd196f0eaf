#pragma once

#include <sycl/detail/defines_elementary.hpp>

#include <cstdint>

/// Device code that lies in a shared library. It adds a number that differs between its releases.
SYCL_EXTERNAL std::uint32_t add_in_library(std::uint32_t value);
