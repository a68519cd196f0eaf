#include "store/draft.hpp"

#include "os/log.hpp"
#include "store/eviction.hpp"
#include "store/layout.hpp"
#include "store/use_time.hpp"

#include <system_error>

namespace syclcache {
namespace {

void replace_entry(const WorkFile& temporary, const Digest& key) {
  const os::Directory& shard = temporary.shard();
  try {
    shard.rename(temporary.name(), entry_name(key));
  } catch (const std::system_error& error) {
    if (error.code().value() != EISDIR) {
      throw;
    }
    clear_name(shard, entry_name(key));
    shard.rename(temporary.name(), entry_name(key));
  }
}

} // namespace

bool fits_alone(std::uint64_t size, std::uint64_t max_size) {
  return max_size == 0 || disk_size(size) + block_size <= max_size;
}

Draft::Draft(const Tree& tree, const Digest& key) : tree_(tree), key_(key) {
  const std::string name = temporary_name(key, host_tag(tree.directory()));
  CreatedFile created = tree.create_in_shard(shard_of(key), name);
  if (created.file) {
    temporary_.emplace(std::move(created.shard), name, std::move(*created.file));
  }
}

void Draft::append(std::string_view bytes) {
  if (temporary_) {
    temporary_->file().write_at(bytes, size_);
    size_ += bytes.size();
  }
}

PublishResult Draft::publish(Existing existing, std::uint64_t max_size, bool is_unused) {
  if (!temporary_) {
    return {Publication::AlreadyThere};
  }
  // No fsync: what a power cut leaves of an entry fails its checksums and is built again.
  const os::File& file = temporary_->file();
  file.flush();
  if (is_unused) {
    file.set_modified(dated_as_unused(file.status().modified));
  }
  if (existing == Existing::Replace) {
    replace_entry(*temporary_, key_);
  } else if (!temporary_->shard().link(temporary_->name(), entry_name(key_))) {
    return {Publication::AlreadyThere};
  }
  temporary_.reset();

  PublishResult result{Publication::Stored};
  try {
    result.evictions =
        book_and_evict(tree_, {key_, size_, os::now()}, existing == Existing::Replace, max_size);
  } catch (const std::runtime_error& error) {
    log::warning("stored ", key_.hex(), " but could not check the size limit: ", error.what());
  }
  return result;
}

PublishResult publish(const Tree& tree, const Digest& key, std::string_view entry,
                      Existing existing, std::uint64_t max_size, bool is_unused) {
  if (!fits_alone(entry.size(), max_size)) {
    return {Publication::TooLarge};
  }
  Draft draft(tree, key);
  draft.append(entry);
  return draft.publish(existing, max_size, is_unused);
}

} // namespace syclcache
