#include "intel/built_ins.hpp"

#include "os/text.hpp"

#include <algorithm>

namespace syclcache {
namespace {

// Each list is separated by spaces, and a final '*' stands for any ending.

/// Reserved for implementations, mangled or not.
constexpr std::string_view reserved =
    "__* llvm.* llvm_* spirv.* spcv.* gl_* intel_* amd_* arm_* img_* qcom_* printf memcpy memmove "
    "memset memcmp malloc free abort";

/// OpenCL C's functions, with Khronos's extensions. They are overloaded, and so always mangled.
constexpr std::string_view opencl_functions =
    "abs abs_diff acos* add_sat all any as_* asin* async_work_group_* atan* atom_* atomic_* "
    "barrier bit_reverse bitfield_* bitselect capture_event_profiling_info cbrt ceil clamp clock_* "
    "clz commit_* convert_* copysign cos cosh cospi create_user_event cross ctz degrees distance "
    "dot dot_* enqueue_* erf erfc exp exp10 exp2 expm1 fabs fast_* fdim floor fma fmax fmin fmod "
    "fract frexp get_default_queue get_enqueued_* get_fence get_global_* get_group_* get_image_* "
    "get_kernel_* get_local_* get_max_* get_num_* get_pipe_* get_sub_group_* get_work_dim hadd "
    "half_* hypot ilogb is_valid_* isequal isfinite isgreater* isinf isless* isnan isnormal "
    "isnotequal isordered isunordered ldexp length lgamma* log log10 log1p log2 logb mad mad24 "
    "mad_hi mad_sat max maxmag mem_fence min minmag mix modf mul24 mul_hi named_barrier_* nan "
    "native_* ndrange_* nextafter normalize popcount pow pown powr prefetch radians read_image* "
    "read_mem_fence read_pipe release_event remainder remquo reserve_* retain_event rhadd rint "
    "rootn rotate round rsqrt select set_user_event_status shuffle shuffle2 sign signbit sin "
    "sincos sinh sinpi smoothstep sqrt step sub_group_* sub_sat tan tanh tanpi tgamma to_global "
    "to_local to_private trunc upsample vload* vstore* wait_group_events work_group_* "
    "write_image* write_mem_fence write_pipe";

bool is_listed(std::string_view name, std::string_view list) {
  const std::vector<std::string> patterns = split(list, " ");
  return std::any_of(patterns.begin(), patterns.end(), [name](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  });
}

/// "sin" from "3sinf". Empty if the text does not start with a length and a name.
std::string_view first_identifier(std::string_view mangled) {
  const std::size_t digits = std::min(mangled.find_first_not_of("0123456789"), mangled.size());
  return mangled.substr(digits, parse_unsigned(mangled.substr(0, digits)).value_or(0));
}

} // namespace

bool may_be_built_in(std::string_view symbol) {
  if (symbol.starts_with("_ZN")) {
    // A member of a class or a namespace; `const` and the like come before the outermost name.
    const std::size_t start = std::min(symbol.find_first_not_of("rVKRO", 3), symbol.size());
    const std::string_view scope = first_identifier(symbol.substr(start));
    return scope.empty() || is_listed(scope, "__* cl sycl");
  }
  if (symbol.starts_with("_Z")) {
    const std::string_view name = first_identifier(symbol.substr(2));
    return name.empty() || is_listed(name, reserved) || is_listed(name, opencl_functions);
  }
  return symbol.empty() || is_listed(symbol, reserved);
}

} // namespace syclcache
