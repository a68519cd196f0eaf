#pragma once

#include <string_view>

// This is what a worker and its owner say to each other. The worker is `syclcache-driver-helper
// worker`, and its standard input is a channel. A job and its answer are lists of fields. The job's
// field `task` has one of the names below. An answer with the field `failure` may have `log` too.
namespace syclcache::worker_task {

inline constexpr char helper_argument[] = "worker";

/// Takes `api`. The answer has `devices`, from encode_devices().
inline constexpr std::string_view devices = "devices";
/// Takes `device`, from encode_device(), and makes a context for all later builds.
inline constexpr std::string_view open = "open";
/// Takes `request`, from record_request(), and `key`, which is what the worker must arrive at.
/// The driver works in `folder`, unless that is empty. With `warm_up`, the time leaves out the
/// compiler's start. The answer has `binary`, and `details` from encode_details().
inline constexpr std::string_view build = "build";
/// Takes `library`, `folder` and an `argument` for each of ocloc's. The answer has `status`, and
/// `loaded` for the path of each library in the process.
inline constexpr std::string_view ocloc = "ocloc";
/// Takes `api`, the path of a `hook`, and the path of a `file`. The worker builds as any program
/// would, and appends each `trial_fact` to the file as soon as it is known.
inline constexpr std::string_view trial = "trial";

} // namespace syclcache::worker_task

/// These name the members of HookTrial. A member that is false or empty is left out.
namespace syclcache::trial_fact {

inline constexpr char lacks_loader[] = "lacks_loader";
inline constexpr char loader[] = "loader";
inline constexpr char was_loaded[] = "was_loaded";
inline constexpr char load_error[] = "load_error";
inline constexpr char has_built[] = "has_built";

} // namespace syclcache::trial_fact
