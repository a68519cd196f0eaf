#include "admin/dpcpp/folder.hpp"

#include "admin/dpcpp/item_files.hpp"
#include "admin/parallel.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <system_error>
#include <tuple>

namespace syclcache::admin::dpcpp {
namespace {

constexpr FileRole all_roles[] = {FileRole::Source, FileRole::Binary, FileRole::Time,
                                  FileRole::Lock, FileRole::TimeLock};

std::string_view suffix_of(FileRole role) {
  constexpr std::string_view suffixes[] = {".src", ".bin", "_access_time.txt", ".lock",
                                           "_access_time.txt.lock"};
  return suffixes[static_cast<std::size_t>(role)];
}

using Steps = std::vector<std::string>;

constexpr std::string_view kernel_compiler = "ext_kernel_compiler";

/// Only one hash in 10^10 has fewer digits than this. Folders like 2025/12/25/0 are the user's own.
constexpr std::size_t min_hash_digits = 10;

/// Somebody's own folder in the root may be named by a time, in seconds or as 20251225120000. One
/// device's hash in 200,000 is as short, and its empty folders stay.
constexpr std::size_t max_time_digits = 14;

bool is_hash(const std::string& name) {
  const auto number = parse_unsigned(name);
  return name.size() >= min_hash_digits && number && std::to_string(*number) == name;
}

/// Returns whether the name is a digest in a variant of base64.
bool is_bitcode_key(const std::string& name) {
  constexpr std::size_t min_size = 22;
  return name.size() >= min_size && std::ranges::all_of(to_lower(name), [](char letter) {
           return (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') ||
                  std::string_view("+-_=").find(letter) != std::string_view::npos;
         });
}

bool may_follow(const Steps& steps, const std::string& name) {
  return is_hash(name) || (steps.empty() && name == kernel_compiler) ||
         (steps.size() == 1 && steps[0] == kernel_compiler && is_bitcode_key(name));
}

/// Returns the kind of the folder at this path, or nothing if it only holds further folders.
std::optional<FolderKind> kind_at(const Steps& steps) {
  if (steps.size() == 2 && !is_hash(steps[1])) {
    return FolderKind::Bitcode;
  }
  if (steps.size() == 4) {
    return steps[0] == kernel_compiler ? FolderKind::CompiledSource : FolderKind::Programs;
  }
  return std::nullopt;
}

Steps with_step(Steps steps, const std::string& name) {
  steps.push_back(name);
  return steps;
}

class FolderWalker {
public:
  FolderWalker(EmptyFolders empty_folders, const FolderVisitor& visit)
      : empty_folders_(empty_folders), visit_(visit) {}

  /// Returns whether the directory is left empty, or would be in a dry run.
  bool walk_inside(const os::Directory& directory, const Steps& steps) {
    const std::vector<std::string> names = directory.names();
    std::atomic<bool> is_empty = true;
    const auto take = [&](std::size_t index) {
      if (!may_follow(steps, names[index]) || !enter(directory, with_step(steps, names[index]))) {
        is_empty = false;
      }
    };
    // A tree has few devices, and each has many images.
    if (steps.size() == 1) {
      in_parallel(names.size(), take);
    } else {
      for (std::size_t index = 0; index < names.size(); ++index) {
        take(index);
      }
    }
    return is_empty;
  }

  FolderWalk finish() {
    std::ranges::sort(result_.errors);
    return std::move(result_);
  }

private:
  bool enter(const os::Directory& parent, const Steps& steps) {
    try {
      std::optional<os::Directory> directory = parent.open_directory(steps.back());
      if (!directory) {
        return false;
      }
      if (const auto kind = kind_at(steps)) {
        ItemFolder folder(std::move(*directory), steps, *kind);
        return visit_(folder) && drop(parent, steps);
      }
      return walk_inside(*directory, steps) && drop(parent, steps);
    } catch (const std::runtime_error& error) {
      const std::scoped_lock lock(mutex_);
      result_.errors.emplace_back(error.what());
      return false;
    }
  }

  /// A writer makes its folders and then its lock. Once the lock is there, the kernel refuses to
  /// remove any of them. Before that, the writer's next mkdir or its lock fails, which DPC++ takes
  /// as it takes a lost race for the lock: it goes on without storing. The root, whose absence it
  /// does not forgive, always stays.
  bool drop(const os::Directory& parent, const Steps& steps) {
    if (steps.front().size() <= max_time_digits ||
        (empty_folders_ == EmptyFolders::Remove &&
         !parent.try_remove_empty_directory(steps.back()))) {
      return false;
    }
    const std::scoped_lock lock(mutex_);
    ++result_.empty_folders;
    return true;
  }

  EmptyFolders empty_folders_;
  const FolderVisitor& visit_;
  std::mutex mutex_;
  FolderWalk result_;
};

bool leads_to_item_folder(const os::Directory& directory, const Steps& steps) {
  return kind_at(steps) || std::ranges::any_of(directory.names(), [&](const std::string& name) {
           try {
             const auto inner =
                 may_follow(steps, name) ? directory.open_directory(name) : std::nullopt;
             return inner && leads_to_item_folder(*inner, with_step(steps, name));
           } catch (const std::system_error&) {
             return false;
           }
         });
}

} // namespace

bool ItemSlot::has_same_item(const ItemSlot& other) const {
  const auto identity = [](const ItemSlot& slot, FileRole role) {
    const os::FileStatus file = slot.has(role) ? slot.files.at(role) : os::FileStatus();
    return std::tuple(file.kind, file.inode, file.size, file.modified);
  };
  return identity(*this, FileRole::Source) == identity(other, FileRole::Source) &&
         identity(*this, FileRole::Binary) == identity(other, FileRole::Binary);
}

ItemFolder::ItemFolder(os::Directory directory, std::vector<std::string> steps, FolderKind kind,
                       std::optional<std::uint32_t> only)
    : directory_(std::move(directory)), steps_(std::move(steps)), kind_(kind) {
  if (only) {
    slots_.emplace(*only, look_at(*only));
  } else {
    list_again();
  }
}

void ItemFolder::list_again() {
  slots_.clear();
  has_irregular_file_ = has_foreign_files_ = false;
  for (const std::string& name : directory_.names()) {
    const auto place = parse_name(name);
    if (!place) {
      has_foreign_files_ = true;
    } else if (const auto status = directory_.status_of(name)) {
      if (status->kind == os::FileKind::Regular) {
        slots_[place->first].files.emplace(place->second, *status);
      } else {
        has_irregular_file_ = has_foreign_files_ = true;
      }
    }
  }
}

ItemSlot ItemFolder::look_at(std::uint32_t number) const {
  ItemSlot slot;
  // The locks come first. A writer that has let go of its own has then left its mark on the rest.
  for (const FileRole role :
       {FileRole::Lock, FileRole::TimeLock, FileRole::Source, FileRole::Binary, FileRole::Time}) {
    if (const auto status = directory_.status_of(name_of(number, role))) {
      slot.files.emplace(role, *status);
    }
  }
  return slot;
}

std::string ItemFolder::stem_of(std::uint32_t number) const {
  return kind_ == FolderKind::Bitcode ? "ir" : std::to_string(number);
}

std::string ItemFolder::name_of(std::uint32_t number, FileRole role) const {
  return concat(stem_of(number), suffix_of(role));
}

std::string ItemFolder::path_of(std::uint32_t number, FileRole role) const {
  return directory_.path_of(name_of(number, role));
}

std::optional<std::pair<std::uint32_t, FileRole>>
ItemFolder::parse_name(std::string_view name) const {
  const std::string_view digits = name.substr(0, name.find_first_of("._"));
  // Spelling the name again refuses leading zeros, and numbers that do not fit.
  const auto number = static_cast<std::uint32_t>(
      kind_ == FolderKind::Bitcode ? 0 : parse_unsigned(digits).value_or(0));
  for (const FileRole role : all_roles) {
    if (name == name_of(number, role)) {
      return std::pair(number, role);
    }
  }
  return std::nullopt;
}

Digest ItemFolder::key_of(std::uint32_t number) const {
  return Digest::of(concat(join(steps_, "/"), '/', stem_of(number)));
}

os::Time ItemFolder::last_use_of(std::uint32_t number) const {
  const ItemSlot& slot = slots_.at(number);
  try {
    const auto noted = slot.has(FileRole::Time)
                           ? read_number(directory_, name_of(number, FileRole::Time))
                           : std::nullopt;
    if (noted && *noted <= INT64_MAX) {
      return os::Time(os::Duration(*noted));
    }
  } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): the files' times will do
  }
  // A time file is empty for a moment at each hit, and layouts before 2025 have none.
  os::Time latest;
  for (const auto& [role, file] : slot.files) {
    latest = std::max(latest, file.modified);
  }
  return latest;
}

StoredEntry ItemFolder::entry_of(std::uint32_t number) const {
  return {key_of(number), slots_.at(number).item_size(), last_use_of(number)};
}

FolderWalk walk_folders(const os::Directory& root, EmptyFolders empty_folders,
                        const FolderVisitor& visit) {
  FolderWalker walker(empty_folders, visit);
  walker.walk_inside(root, {});
  return walker.finish();
}

std::optional<ItemFolder> open_folder(const os::Directory& root, const Steps& steps,
                                      std::uint32_t number) {
  std::optional<os::Directory> directory;
  for (const std::string& step : steps) {
    directory = (directory ? *directory : root).open_directory(step);
    if (!directory) {
      return std::nullopt;
    }
  }
  const auto kind = kind_at(steps);
  return directory && kind ? std::optional(ItemFolder(std::move(*directory), steps, *kind, number))
                           : std::nullopt;
}

bool is_tree_folder_name(const std::string& name) {
  return may_follow({}, name);
}

bool has_item_folder(const os::Directory& root) {
  return leads_to_item_folder(root, {});
}

} // namespace syclcache::admin::dpcpp
