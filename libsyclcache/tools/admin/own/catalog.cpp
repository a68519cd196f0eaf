#include "admin/own/catalog.hpp"

#include "admin/own/removal.hpp"
#include "admin/own/verify.hpp"
#include "admin/walk.hpp"
#include "store/counters.hpp"
#include "store/history.hpp"
#include "store/layout.hpp"

#include <atomic>
#include <system_error>

namespace syclcache::admin {
namespace {

class StoreCatalog final : public Catalog {
public:
  StoreCatalog(const std::string& root, StoreAccess access)
      : root_(root), access_(access), tree_(open_for_maintenance(root)) {}

  Layout layout() const override { return Layout::Syclcache; }
  const std::string& root() const override { return root_; }

  std::vector<std::string> scan(const Visitor& visit) override {
    if (!tree_) {
      return {};
    }
    return walk_shards(*tree_, [&visit](unsigned, const std::optional<Shard>& shard) {
      if (shard) {
        visit(shard->entries);
      }
    });
  }

  /// Counts names, which is several times faster than a scan.
  std::uint64_t estimate_count() override {
    std::atomic<std::uint64_t> count = 0;
    in_parallel(tree_ ? shard_count : 0, [&](std::size_t index) {
      try {
        const auto shard =
            tree_->directory().open_directory(shard_name(static_cast<unsigned>(index)));
        count += shard ? shard->names().size() : 0;
      } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): the work reports it
      }
    });
    return count;
  }

  std::optional<DescribedEntry> describe(const StoredEntry& entry) const override {
    auto described = describe_entry(root_, entry);
    if (described) {
      described->is_read_only = access_ == StoreAccess::ReadOnly;
    }
    return described;
  }

  Verification verify(bool repair, const ProgressSink& progress) override {
    return tree_ ? verify_store(*tree_, repair, progress) : Verification{};
  }

  Pruning remove(const EntryTest& is_doomed, bool dry_run) override {
    return tree_ ? remove_from_store(*tree_, is_doomed, dry_run) : Pruning{};
  }

  void count_evictions(std::uint64_t count) override {
    if (tree_ && tree_->is_marked()) {
      add_to_counter(*tree_, Counter::Evictions, count);
    }
  }

  void forget_builds() override {
    if (tree_ && tree_->is_marked()) {
      forget_misses(*tree_);
    }
  }

  std::optional<os::Time> read_clock() override try {
    if (!tree_ || !tree_->is_marked()) {
      return std::nullopt;
    }
    const os::File file = tree_->open_bookkeeping(usage_name);
    return file.touch() ? std::optional(file.status().modified) : std::nullopt;
  } catch (const std::runtime_error&) {
    // The removal reports a store that cannot be written.
    return std::nullopt;
  }

private:
  std::string root_;
  StoreAccess access_;
  std::optional<Tree> tree_;
};

} // namespace

bool is_store(const std::string& root) {
  const auto tree = open_for_maintenance(root);
  return tree && tree->is_marked();
}

std::unique_ptr<Catalog> open_store(const std::string& root, StoreAccess access) {
  return std::make_unique<StoreCatalog>(root, access);
}

} // namespace syclcache::admin
