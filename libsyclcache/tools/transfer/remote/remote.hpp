#pragma once

#include "intel/targets.hpp"
#include "key/key.hpp"
#include "os/environment.hpp"
#include "transfer/remote/address.hpp"
#include "transfer/remote/http.hpp"

#include <set>

// A remote is a bucket, a web server or a folder through which machines share entries. It keeps
// them in groups, by the device that they serve. Other versions of syclcache share this layout:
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

/// RemoteName is a file or a folder in a listing.
struct RemoteName {
  /// The name within its folder. It comes from the server, and must not be trusted.
  std::string_view name;
  /// Where the server does not give these, they are 0 and the start of 1970.
  std::uint64_t size = 0;
  os::Time modified;
};

/// A visitor may be given the same name more than once.
using NameVisitor = std::function<void(const RemoteName&)>;

/// Remote is the interface to files in folders on a server or a mounted disk. Paths are relative to
/// the remote's URL, and those of folders end with a slash. Any thread may call at any time.
/// Failures are thrown as RemoteError.
class Remote {
public:
  Remote() = default;
  Remote(const Remote&) = delete;
  Remote& operator=(const Remote&) = delete;
  virtual ~Remote() = default;

  /// Lists a folder. One that does not exist is empty. The listing may have names that are not
  /// there.
  virtual void list(const std::string& folder, const NameVisitor& visit) = 0;

  /// Creates a folder and its parents, if the server has real folders and they are missing. Unlike
  /// the other members, this must be called while no other thread is at work.
  virtual void create_folder(const std::string& folder) = 0;

  /// Passes the file to the receiver. Returns false if there is no such file.
  virtual bool get(const std::string& path, const Receiver& receiver) = 0;

  /// Writes the file, and replaces any that is there.
  virtual void put(const std::string& path, const Body& body) = 0;
};

enum class RemoteUse { Push, Pull };

/// Opens the kind of remote that the address names, without making a request. Throws InvalidValue.
std::unique_ptr<Remote> open_remote(const Address& address, RemoteUse use,
                                    const os::Environment& environment,
                                    const RequestLimits& limits);

/// Opens a remote in a folder of this machine, such as a mounted share or a USB disk. Throws
/// InvalidValue if the folder is missing, is a cache's root, or can be changed by just anybody.
std::unique_ptr<Remote> open_folder_remote(const Address& address, RemoteUse use,
                                           os::Duration time_limit);

/// Opens a remote on a web server that takes PUT, and lists folders by PROPFIND or by an index.
std::unique_ptr<Remote> open_web_remote(const Address& address, const os::Environment& environment,
                                        const RequestLimits& limits);

inline constexpr char remote_tree[] = "v1/";

/// Returns the name of the group to which an entry with this key belongs.
std::string group_of(const Fields& key_fields);

/// Returns "v1/GROUP/".
std::string group_folder(std::string_view group);

/// GroupChoice says which groups to pull. Until a target or devices are added, it chooses all.
class GroupChoice {
public:
  /// Adds the groups that are precompiled for the target, or built on any device of its
  /// architecture.
  void add_target(const Target& target);

  /// Adds just the groups in which a program would look on one of these devices. The list may be
  /// empty.
  void add_devices(std::span<const DeviceIdentity> devices);

  void limit_to(Api api) { api_ = api; }

  /// Returns whether the group is chosen. A name that group_of() would not have made never is.
  bool wants(std::string_view group) const;

private:
  bool wants_all_ = true;
  std::set<const Target*> targets_;
  std::set<std::string, std::less<>> groups_;
  std::optional<Api> api_;
};

/// RemoteEntry is an entry that a remote lists.
struct RemoteEntry {
  Digest key;
  /// These are as in RemoteName.
  std::uint64_t size = 0;
  os::Time modified;
};

/// Returns the chosen groups that the remote has. Throws RemoteError.
std::vector<std::string> list_groups(Remote& remote, const GroupChoice& choice);

/// Returns a group's entries, sorted by key and each once. Names that are not keys are skipped.
/// Throws RemoteError.
std::vector<RemoteEntry> list_entries(Remote& remote, const std::string& group);

/// This bounds the memory that listings take.
inline constexpr std::size_t max_remote_entries = 2'000'000;

} // namespace syclcache::transfer
