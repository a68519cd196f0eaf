#pragma once

#include "os/fork.hpp"

#include <map>
#include <memory>

namespace syclcache::level_zero::hook {

/// The process's table of the hook's own records, by the handles that the host has for them. It is
/// never destroyed, since hosts use handles from static destructors.
template <class Handle, class Record>
class HandleTable {
public:
  using Pointer = std::shared_ptr<Record>;

  /// Returns a handle for a record that has none from the driver. It is the record's address.
  static Handle handle_of(const Pointer& record) { return reinterpret_cast<Handle>(record.get()); }

  static void add(Handle handle, Pointer record) {
    const std::lock_guard lock(table().mutex);
    const os::DeferredFork deferred;
    table().records[handle].swap(record);
  }

  /// Returns the handle's record, or null.
  static Pointer find(Handle handle) {
    const std::lock_guard lock(table().mutex);
    const auto found = table().records.find(handle);
    return found != table().records.end() ? found->second : nullptr;
  }

  /// Removes the handle's record and returns it, or returns null.
  static Pointer take(Handle handle) {
    const std::lock_guard lock(table().mutex);
    const os::DeferredFork deferred;
    const auto node = table().records.extract(handle);
    return node ? std::move(node.mapped()) : nullptr;
  }

  static std::map<Handle, Pointer> all() {
    const std::lock_guard lock(table().mutex);
    return table().records;
  }

private:
  struct Table {
    os::Mutex mutex;
    std::map<Handle, Pointer> records;
  };

  static Table& table() {
    static Table& instance = *new Table;
    return instance;
  }
};

} // namespace syclcache::level_zero::hook
