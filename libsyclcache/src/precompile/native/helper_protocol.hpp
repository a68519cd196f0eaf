#pragma once

// How DriverProcess and its helper talk. Drivers print what they like, so they use files in FOLDER:
//
//   syclcache-driver-helper FOLDER API         writes `devices`
//   syclcache-driver-helper FOLDER API INDEX   builds `request` on that device, into the cache that
//                                              its variables name
//
// After a failure the exit status is 1, `failure` has a line for people, and `log` the build log.
namespace syclcache::helper_file {

/// From encode_survey().
inline constexpr char devices[] = "devices";
/// From record_request().
inline constexpr char request[] = "request";
inline constexpr char failure[] = "failure";
inline constexpr char log[] = "log";

} // namespace syclcache::helper_file
