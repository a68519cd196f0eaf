#include "admin/own/listing.hpp"

#include "admin/own/catalog.hpp"

namespace syclcache::admin {

Selection select_entries(const std::string& root, const Query& query) {
  return select_entries(Catalogs{open_store(root)}, query);
}

void describe_entries(const std::string& root, std::span<const StoredEntry> entries,
                      const DescriptionTaker& take) {
  make_in_batches(
      entries.size(), [&](std::size_t index) { return describe_entry(root, entries[index]); },
      take);
}

} // namespace syclcache::admin
