#include "cache/pool_link.hpp"

#include "cache/allocation_watch.hpp"
#include "cache/helper.hpp"
#include "cache/present_device.hpp"
#include "cache/reporting.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"
#include "store/profile.hpp"
#include "store/write_back_queue.hpp"

#include <algorithm>

#include <unistd.h>

namespace syclcache {

PoolLink::Connection* PoolLink::connection() {
  // The mapping stays with the parent, however a child is made.
  if (connection_ && connection_->process != ::getpid()) {
    return nullptr;
  }
  if (connection_ && connection_->journal.is_abandoned()) {
    const os::DeferredFork deferred;
    connection_.reset();
  }
  return connection_.get();
}

PoolLink::Connection& PoolLink::connect() {
  if (os::is_sandboxed()) {
    throw std::runtime_error("the program runs in a sandbox");
  }
  std::string greeting;
  append_field(greeting, greeting_field::program, os::program_name());
  append_field(greeting, greeting_field::executable, os::executable_path());
  append_field(greeting, greeting_field::process, concat(::getpid()));
  append_field(greeting, greeting_field::summary_file, summary_path());

  // A child that inherited these descriptors would keep their locks.
  const os::DeferredFork deferred;
  const os::File place = announce_profile(Tree::open_or_create(settings_.dir));
  const os::File file = JournalWriter::create_file();
  auto made = std::make_unique<Connection>(file);
  made->journal.set_allocated(allocated_);
  for (const Digest& key : keys_) {
    made->journal.append(journal_note::hit, bytes_of(key));
  }
  start_helper(helper_task::follow, settings_.dir, greeting,
               {JournalWriter::open_for_reader(file).descriptor(), place.descriptor()});
  // What a parent has left must not be destroyed. It is kept, so that leak checkers find it.
  [[maybe_unused]] static Connection* volatile inherited = nullptr;
  inherited = connection_.release();
  connection_ = std::move(made);
  return *connection_;
}

bool PoolLink::remember(const Digest& key) {
  const os::DeferredFork deferred;
  const bool is_new = keys_.size() < max_profile_steps && known_keys_.insert(key).second;
  if (is_new) {
    keys_.push_back(key);
  }
  return is_new;
}

void PoolLink::note_hit(const Digest& key) noexcept try {
  const std::lock_guard lock(mutex_);
  if (Connection* pool = remember(key) ? connection() : nullptr) {
    pool->journal.append(journal_note::hit, bytes_of(key));
  }
} catch (const std::exception& error) {
  log::debug("a hit is missing from the profile: ", error.what());
}

void PoolLink::note_miss(const BuildRequest& request, const BuildRequest* whole, const Key& key,
                         const DeviceProfile& device, const Builder& builder) noexcept try {
  const std::lock_guard lock(mutex_);
  if (has_given_up_) {
    return;
  }
  // This stays set if anything throws.
  has_given_up_ = true;
  Connection* const known = connection();
  auto& [journal, process, devices, images] = known != nullptr ? *known : connect();
  remember(key.digest());

  const auto number = std::ranges::find(devices, &device) - devices.begin();
  if (number == std::ssize(devices)) {
    PresentDevice described = describe_own_device(device, builder.capabilities());
    if (!hears_of_allocations) {
      // With no memory to share, a driver whose contexts take some gets no workers.
      described.capabilities.memory_size = 0;
    }
    shared_memory_size_ = std::min(shared_memory_size_.load(), described.shared_memory_size());
    journal.set_allocated(allocated_);
    journal.append(journal_note::device, encode_device(described));
    devices.push_back(&device);
  }
  const auto append = [&, &to = journal](std::string_view name, const BuildRequest& recorded) {
    std::string fields;
    append_field(fields, "device", concat(number));
    append_field(fields, "key", key.encoded());
    const std::uint64_t size = image_size(recorded);
    if (to.has_ample_room(size) && (name == journal_note::image || size <= max_step_record_size)) {
      append_field(fields, "record", record_request(recorded));
    }
    to.append(name, fields);
  };
  if (whole != nullptr && settings_.ahead != 0) {
    if (const Digest image = make_key(*whole, device.identity).digest();
        std::ranges::count(images, image) == 0) {
      append(journal_note::image, *whole);
      images.push_back(image);
    }
  }
  append(journal_note::miss, request);
  has_given_up_ = false;
} catch (const std::exception& error) {
  log::debug("nothing is built ahead: ", error.what());
}

void PoolLink::note_failure(const Key& key) noexcept try {
  const std::lock_guard lock(mutex_);
  if (Connection* pool = connection()) {
    pool->journal.append(journal_note::failure, key.encoded());
  }
} catch (const std::exception& error) {
  log::debug("a failed build stays in the profile: ", error.what());
}

void PoolLink::note_allocation(std::uint64_t bytes) noexcept {
  constexpr std::chrono::seconds longest_wait{2};
  allocated_ += bytes;
  if (shared_memory_size_ == UINT64_MAX) {
    return;
  }
  const os::PreservedErrno preserved;
  const auto must_wait = [this] {
    const std::lock_guard lock(mutex_);
    Connection* pool = connection();
    if (pool != nullptr) {
      pool->journal.set_allocated(allocated_);
    }
    return pool != nullptr && allocated_ > shared_memory_size_ && pool->journal.is_device_shared();
  };
  for (const os::Stopwatch waited; must_wait() && waited.elapsed() < longest_wait;) {
    os::sleep_uncancelled(std::chrono::milliseconds(2));
  }
}

void PoolLink::note_exit() noexcept {
  // A signal handler may have called exit() in the middle of a note. The pool sees the end anyway.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) {
    return;
  }
  has_given_up_ = true;
  if (Connection* pool = connection()) {
    pool->journal.end();
  }
}

bool PoolLink::is_helped() {
  const std::lock_guard lock(mutex_);
  const Connection* pool = connection();
  return pool != nullptr && pool->journal.is_helped();
}

} // namespace syclcache
