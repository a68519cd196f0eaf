#include "admin/driver/tree.hpp"

#include "admin/driver/folders.hpp"
#include "admin/driver/item.hpp"
#include "admin/driver/names.hpp"
#include "admin/driver/removal.hpp"
#include "admin/driver/total.hpp"
#include "admin/driver/verify.hpp"
#include "os/system_calls.hpp"

#include <algorithm>

namespace syclcache::admin {
namespace {

class DriverCatalog final : public Catalog {
public:
  explicit DriverCatalog(os::Directory root) : root_(std::move(root)) {}

  Layout layout() const override { return Layout::Driver; }
  const std::string& root() const override { return root_.path(); }

  std::vector<std::string> scan(const Visitor& visit) override {
    return driver::walk_items(
        root_,
        [&visit](const os::Directory&, std::span<const StoredEntry> items) { visit(items); });
  }

  std::optional<DescribedEntry> describe(const StoredEntry& entry) const override {
    return driver::describe_item(root_, entry);
  }

  Verification verify(bool repair, const ProgressSink& progress) override {
    return driver::verify_items(root_, repair, progress);
  }

  Pruning remove(const EntryTest& is_doomed, bool dry_run) override {
    return driver::remove_items(root_, is_doomed, dry_run);
  }

private:
  os::Directory root_;
};

bool is_driver_bookkeeping(const std::string& name) {
  return name == driver::total_name || name == driver::stats_name || driver::is_folder_name(name) ||
         driver::is_temporary_name(name);
}

} // namespace

bool is_driver_tree(const std::string& root) {
  const auto folder = os::Directory::open(root);
  return folder && (driver::holds_item(*folder) ||
                    (std::ranges::all_of(folder->names(), is_driver_bookkeeping) &&
                     driver::has_plausible_total(*folder)));
}

std::unique_ptr<Catalog> open_driver_tree(const std::string& root) {
  auto folder = os::Directory::open(root);
  if (!folder) {
    os::throw_errno("open the directory", root);
  }
  return std::make_unique<DriverCatalog>(std::move(*folder));
}

} // namespace syclcache::admin
