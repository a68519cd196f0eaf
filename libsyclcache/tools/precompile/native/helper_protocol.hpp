#pragma once

// This is the protocol between DriverProcess and syclcache-driver-helper. Drivers may print
// anything, so the two talk through files in FOLDER:
//
//   syclcache-driver-helper FOLDER API         writes `devices`
//   syclcache-driver-helper FOLDER API INDEX   builds `request` on that device, into the cache that
//                                              its variables name
//   syclcache-driver-helper FOLDER API trial   tries the hook whose path is in `hook`, and writes
//                                              `trial`
//   syclcache-driver-helper FOLDER API startINDEX
//                                              times the first build on that device, and writes
//                                              `start`
//
// After a failure the exit status is 1, `failure` has a message for the user, and `log` has the
// build log.
namespace syclcache::helper_file {

/// This file holds the result of encode_devices().
inline constexpr char devices[] = "devices";
/// This file holds the result of record_request().
inline constexpr char request[] = "request";
inline constexpr char hook[] = "hook";
/// This file holds fields whose names are in `trial_fact`.
inline constexpr char trial[] = "trial";
/// This file holds a number of nanoseconds, in decimal.
inline constexpr char start_time[] = "start";
inline constexpr char failure[] = "failure";
inline constexpr char log[] = "log";

} // namespace syclcache::helper_file

/// These name the members of HookTrial in the file `trial`. A member that is false or empty is left
/// out.
namespace syclcache::trial_fact {

inline constexpr char lacks_loader[] = "lacks_loader";
inline constexpr char loader[] = "loader";
inline constexpr char was_loaded[] = "was_loaded";
inline constexpr char load_error[] = "load_error";
inline constexpr char has_built[] = "has_built";

} // namespace syclcache::trial_fact
