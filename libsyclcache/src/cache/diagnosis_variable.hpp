#pragma once

namespace syclcache {

/// Names the file to which processes report for `syclcache doctor`. It is internal, and so not a
/// setting. The preload library needs it too, and cannot include cache/reporting.hpp.
inline constexpr char diagnosis_file_variable[] = "SYCLCACHE_DIAGNOSIS_FILE";

} // namespace syclcache
