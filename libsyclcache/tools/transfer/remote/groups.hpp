#pragma once

#include "intel/targets.hpp"
#include "key/key.hpp"

#include <set>

// The layout on a server, which other versions of syclcache share with us:
//
//   v1/GROUP/KEY                          an entry as it lies in a store; KEY is 32 hex digits
//
//   GROUP := target-API-TARGET-DRIVER     precompiled; DRIVER is a build number or "any"
//          | device-API-ARCH-ID-DIGEST    built on a device; DIGEST covers it and its driver
//          | custom                       made by a caller's own compiler
//
// A group follows from the key's fields alone, with no table that a later version may extend, so
// every version puts an entry in the same place. There is no index, and so nothing that concurrent
// writers could lose.
namespace syclcache::transfer {

inline constexpr char remote_tree[] = "v1/";

std::string group_of(const Fields& key_fields);

/// "v1/GROUP/".
std::string group_folder(std::string_view group);

/// Which groups to pull. By default, all.
class GroupChoice {
public:
  /// Those precompiled for the target, and those built on any device of that architecture.
  void add_target(const Target& target);

  /// Just those in which a program would look on one of these devices, which may be none.
  void add_devices(std::span<const DeviceIdentity> devices);

  void limit_to(Api api) { api_ = api; }

  /// False, too, for a name that group_of() would not have made.
  bool wants(std::string_view group) const;

private:
  bool wants_all_ = true;
  std::set<const Target*> targets_;
  std::set<std::string, std::less<>> groups_;
  std::optional<Api> api_;
};

} // namespace syclcache::transfer
