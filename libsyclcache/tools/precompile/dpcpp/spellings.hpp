#pragma once

#include "key/key.hpp"

// The options that DPC++'s runtime hands to drivers of its own accord.
namespace syclcache::dpcpp_option {

struct ByApi {
  std::string_view opencl;
  std::string_view level_zero;

  constexpr std::string_view of(Api api) const { return api == Api::OpenCl ? opencl : level_zero; }
};

inline constexpr ByApi unoptimised{"-cl-opt-disable", "-ze-opt-disable"};
inline constexpr ByApi exact_division{"-cl-fp32-correctly-rounded-divide-sqrt",
                                      "-ze-fp32-correctly-rounded-divide-sqrt"};

// OpenCL gets nothing in the place of these two.
inline constexpr std::string_view level_zero_optimised = "-ze-opt-level=2";
inline constexpr std::string_view level_zero_large_buffers =
    "-ze-opt-greater-than-4GB-buffer-required";

inline constexpr std::string_view esimd = "-vc-codegen";

// The same on both APIs. The compiler's default is the first, for PVC alone.
inline constexpr std::string_view automatic_registers = "-ze-intel-enable-auto-large-GRF-mode";
inline constexpr std::string_view large_registers = "-ze-opt-large-register-file";
inline constexpr std::string_view small_registers = "-ze-intel-128-GRF-per-thread";

} // namespace syclcache::dpcpp_option
