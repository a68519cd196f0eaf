#include "admin/dpcpp/surgery.hpp"

#include "admin/dpcpp/lock.hpp"

#include <algorithm>
#include <system_error>

// Writers and evictions hold N.lock while they touch item N, and so do we. A reader only looks
// whether the lock is there, before it opens N.src and then N.bin, so one may be anywhere in that
// sequence. A file that it has open stays whole, since we never write into one. A file that it
// finds missing makes a miss. That it cannot find another key's binary is up to the plan.
namespace syclcache::admin::dpcpp {
namespace {

Slot listed_slot(const Folder& folder, std::uint32_t number) {
  const auto found = folder.slots().find(number);
  return found != folder.slots().end() ? found->second : Slot();
}

/// A folder that a truncated binary has filled holds thousands of items, and each lock takes a
/// descriptor. So they go one at a time.
bool vacate(const Folder& folder, std::uint32_t number) {
  Lock lock(folder.directory(), folder.name_of(number, Part::Lock));
  if (!lock.is_held() || !folder.look_at(number).has_same_item(listed_slot(folder, number))) {
    return false;
  }
  // The .src goes first, so that no further reader sets out for the binary. The .bin goes last: a
  // writer takes a number that has none, and must not meet another item's .src there.
  for (const Part part : {Part::Source, Part::Time, Part::Binary}) {
    folder.directory().remove_file(folder.name_of(number, part));
  }
  lock.release();
  return true;
}

bool renumber(const Folder& folder, std::uint32_t from, std::uint32_t to) {
  Lock from_lock(folder.directory(), folder.name_of(from, Part::Lock));
  Lock to_lock(folder.directory(), folder.name_of(to, Part::Lock));
  // A writer may have taken the free number since the listing.
  const Slot slot = folder.look_at(from);
  if (!from_lock.is_held() || !to_lock.is_held() || folder.look_at(to).has_item() ||
      !slot.has_same_item(listed_slot(folder, from))) {
    return false;
  }
  // In a writer's order. If we are killed halfway, two halves are left, and neither can hit.
  const auto move = [&folder](Part part, std::uint32_t source, std::uint32_t destination) {
    folder.directory().rename(folder.name_of(source, part), folder.name_of(destination, part));
  };
  std::vector<Part> moved;
  try {
    for (const Part part : {Part::Binary, Part::Source, Part::Time}) {
      if (slot.has(part)) {
        move(part, from, to);
        moved.push_back(part);
      }
    }
  } catch (const std::system_error&) {
    // The next repair would remove both halves of a sound item.
    std::for_each(moved.rbegin(), moved.rend(), [&](Part part) { move(part, to, from); });
    throw;
  }
  to_lock.release();
  from_lock.release();
  return true;
}

/// The item counts as last used when it was written.
bool write_time(const Folder& folder, std::uint32_t number) {
  Lock lock(folder.directory(), folder.name_of(number, Part::TimeLock));
  if (lock.is_held() && !folder.look_at(number).has(Part::Time)) {
    const os::FileStatus& binary = folder.slots().at(number).files.at(Part::Binary);
    lock.commit(folder.name_of(number, Part::Time),
                std::to_string(binary.modified.time_since_epoch().count()), binary);
    return true;
  }
  return lock.is_held();
}

} // namespace

bool carry_out(const Folder& folder, const Plan& plan) {
  // An interruption waits for the end of the step, and leaves at worst a gap.
  return std::ranges::all_of(
             plan.stale_locks,
             [&](const std::string& name) { return remove_if_stale(folder.directory(), name); }) &&
         std::ranges::all_of(plan.untimed,
                             [&](std::uint32_t number) { return write_time(folder, number); }) &&
         // From the top, so that readers find the items below for as long as possible.
         std::all_of(plan.vacated.rbegin(), plan.vacated.rend(),
                     [&](std::uint32_t number) { return vacate(folder, number); }) &&
         std::ranges::all_of(plan.moves, [&](const auto& move) {
           return renumber(folder, move.first, move.second);
         });
}

bool is_as_listed(const Folder& folder) {
  return std::ranges::all_of(folder.slots(), [&](const auto& numbered) {
    const Slot now = folder.look_at(numbered.first);
    return (!now.has(Part::Lock) || is_stale(now.files.at(Part::Lock))) &&
           now.has_same_item(numbered.second) &&
           now.has(Part::Time) == numbered.second.has(Part::Time);
  });
}

} // namespace syclcache::admin::dpcpp
