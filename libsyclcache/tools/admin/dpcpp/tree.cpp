#include "admin/dpcpp/tree.hpp"

#include "admin/dpcpp/folder_walk.hpp"
#include "admin/dpcpp/inspection.hpp"
#include "admin/dpcpp/root_files.hpp"
#include "admin/dpcpp/upkeep.hpp"
#include "os/text.hpp"
#include "store/trust.hpp"

#include <mutex>
#include <system_error>

namespace syclcache::admin {
namespace {

class DpcppTree final : public Catalog {
public:
  explicit DpcppTree(std::string root)
      : root_(std::move(root)), directory_(os::Directory::open(root_)) {}

  Layout layout() const override { return Layout::Dpcpp; }
  const std::string& root() const override { return root_; }

  std::vector<std::string> scan(const Visitor& visit) override {
    if (!directory_) {
      return {};
    }
    const auto show = [&](const dpcpp::Folder& folder) {
      std::vector<StoredEntry> entries;
      for (const auto& [number, slot] : folder.slots()) {
        if (slot.has_item()) {
          entries.push_back(folder.entry_of(number));
          const std::scoped_lock lock(mutex_);
          places_.try_emplace(entries.back().key, Place{join(folder.steps(), "/"), number});
        }
      }
      visit(entries);
      return false;
    };
    return walk_folders(*directory_, dpcpp::EmptyFolders::Keep, show).errors;
  }

  std::optional<DescribedEntry> describe(const StoredEntry& entry) const override {
    const std::optional<Place> place = place_of(entry.key);
    if (!place || !directory_) {
      return std::nullopt;
    }
    try {
      const auto folder = dpcpp::open_folder(*directory_, split(place->folder, "/"), place->number);
      return folder && folder->slots().at(place->number).has_item()
                 ? std::optional(describe_item(*folder, place->number))
                 : std::nullopt;
    } catch (const std::system_error& error) {
      return DescribedEntry{.file = entry,
                            .path = directory_->path_of(place->folder),
                            .layout = Layout::Dpcpp,
                            .problem = error.what(),
                            .unreadable = true};
    }
  }

  Verification verify(bool repair, const ProgressSink& progress) override {
    return directory_ ? dpcpp::verify_tree(*directory_, repair, progress) : Verification();
  }

  Pruning remove(const EntryTest& is_doomed, bool dry_run) override {
    return directory_ ? dpcpp::prune_tree(*directory_, is_doomed, dry_run) : Pruning();
  }

private:
  struct Place {
    std::string folder;
    std::uint32_t number = 0;
  };

  std::optional<Place> place_of(const Digest& key) const {
    const std::scoped_lock lock(mutex_);
    const auto found = places_.find(key);
    return found != places_.end() ? std::optional(found->second) : std::nullopt;
  }

  std::string root_;
  std::optional<os::Directory> directory_;
  mutable std::mutex mutex_;
  std::map<Digest, Place> places_;
};

} // namespace

bool is_dpcpp_tree(const std::string& root) {
  const auto directory = os::Directory::open(root);
  return directory && (dpcpp::has_root_files(*directory) || dpcpp::has_item_folder(*directory));
}

std::vector<Problem> find_dpcpp_hazards(const std::string& root) {
  dpcpp::RootReport report;
  if (is_dpcpp_tree(root)) {
    if (const auto directory = os::Directory::open(root)) {
      dpcpp::tend_root_locks(*directory, false, report);
      dpcpp::check_size_file_is_number(*directory, report);
    }
  }
  if (report.problems.empty() && !report.errors.empty()) {
    throw std::runtime_error(report.errors.front());
  }
  return std::move(report.problems);
}

std::unique_ptr<Catalog> open_dpcpp_tree(const std::string& root) {
  try {
    return std::make_unique<DpcppTree>(root);
  } catch (const std::system_error& error) {
    throw UnusableRoot(concat(error.what(), ". Name a directory that you may read, with --dir."));
  }
}

} // namespace syclcache::admin
