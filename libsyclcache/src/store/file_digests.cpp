#include "store/file_digests.hpp"

#include "key/digest.hpp"
#include "os/bytes.hpp"
#include "os/file_watch.hpp"
#include "os/log.hpp"
#include "store/bookkeeping.hpp"
#include "store/layout.hpp"

namespace syclcache {
namespace {

/// Some file systems keep times in whole seconds, or in twos. Until that much has passed, a file
/// can change again and keep its stamp.
constexpr std::chrono::seconds time_to_settle{2};

constexpr std::uint64_t large_file_size = 16 << 20;

} // namespace

void FileDigests::read(const std::string& root, StoreAccess access, Table& table) noexcept try {
  const auto tree = check_root(root, access) ? Tree::open(root) : std::nullopt;
  for (const std::string& record :
       tree ? read_ring(*tree, digests_name) : std::vector<std::string>()) {
    for (ByteReader reader(record); !reader.at_end();) {
      const auto name = reader.read<Digest>();
      table[name] = reader.read<Digest>();
    }
  }
} catch (const std::exception& error) {
  log::debug("the digests of files were not read: ", error.what());
}

Digest FileDigests::of(const std::string& path, std::span<const std::string> readonly_roots,
                       const std::function<void()>& on_large_file) {
  const auto stamp = os::stamp_of(path);
  if (!stamp) {
    throw std::runtime_error(concat("the compiler's file ", path, " is gone"));
  }
  // Not the device, whose number differs between the mounts of one image or file server.
  const Digest name = Digest::of(concat(path, bytes_of(*stamp)));
  if (const auto found = known_.find(name); found != known_.end()) {
    return found->second;
  }
  if (!others_) {
    others_.emplace();
    for (const std::string& root : readonly_roots) {
      read(root, StoreAccess::ReadOnly, *others_);
    }
  }
  if (const auto found = others_->find(name); found != others_->end()) {
    return known_[name] = new_[name] = found->second;
  }
  if (on_large_file && stamp->size > large_file_size) {
    on_large_file();
    if (const auto found = known_.find(name); found != known_.end()) {
      return found->second;
    }
  }
  const bool has_settled = std::chrono::abs(os::now() - stamp->changed) > time_to_settle;
  const Digest content = hash_file(path);
  if (os::stamp_of(path) != stamp) {
    throw std::runtime_error(concat("the compiler's file ", path, " is being changed"));
  }
  if (has_settled) {
    known_[name] = new_[name] = content;
  }
  return content;
}

void FileDigests::save(const std::string& root, const Table& table) noexcept try {
  std::string pairs;
  for (const auto& [name, content] : table) {
    pairs += concat(bytes_of(name), bytes_of(content));
  }
  for (std::size_t start = 0; start < pairs.size(); start += max_ring_record_size) {
    append_to_ring(Tree::open_or_create(root), digests_name,
                   pairs.substr(start, max_ring_record_size));
  }
} catch (const std::exception& error) {
  log::debug("the digests of files were not saved: ", error.what());
}

} // namespace syclcache
