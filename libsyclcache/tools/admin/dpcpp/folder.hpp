#pragma once

#include "os/directory.hpp"
#include "store/tree.hpp"

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

// This header finds and lists the folders that hold the items (entries) of DPC++'s cache. A walk
// enters only real directories that are named as DPC++ names its own, so it never sees whatever
// else is in the root, such as a cache of ours.
namespace syclcache::admin::dpcpp {

/// FolderKind tells the three kinds of folder with items apart, by their paths below the root.
enum class FolderKind {
  /// The path is DEVICE/IMAGES/CONSTANTS/OPTIONS, each a hash. The items are N.src and N.bin.
  Programs,
  /// The path is ext_kernel_compiler/DEVICE/OPTIONS/SOURCE, each a hash. The items are N.bin.
  CompiledSource,
  /// The path is ext_kernel_compiler/KEY. The one item is ir.bin, which counts as number 0.
  Bitcode,
};

/// FileRole names the files that may share one number: N.src, N.bin, the time file that notes the
/// item's last use, and the locks of the item and of the time file.
enum class FileRole { Source, Binary, Time, Lock, TimeLock };

/// ItemSlot holds the status of the files that have one number. The source and the binary together
/// are the item.
struct ItemSlot {
  std::map<FileRole, os::FileStatus> files;

  bool has(FileRole role) const { return files.contains(role); }
  bool has_item() const { return has(FileRole::Source) || has(FileRole::Binary); }
  std::uint64_t size_of(FileRole role) const { return has(role) ? files.at(role).size : 0; }
  /// Returns the size as DPC++'s limit counts it.
  std::uint64_t item_size() const { return size_of(FileRole::Source) + size_of(FileRole::Binary); }

  /// Returns whether both slots show the same source and binary, unchanged.
  bool has_same_item(const ItemSlot& other) const;
};

/// ItemFolder is an open folder at the bottom of the tree, with what it held when it was last
/// listed.
class ItemFolder {
public:
  /// Lists the folder, or only the slot with the number `only`. `steps` are the names that lead to
  /// the folder from the root.
  ItemFolder(os::Directory directory, std::vector<std::string> steps, FolderKind kind,
             std::optional<std::uint32_t> only = std::nullopt);

  const os::Directory& directory() const { return directory_; }
  const std::vector<std::string>& steps() const { return steps_; }
  FolderKind kind() const { return kind_; }

  /// Returns the slots by number. They hold only regular files with names that DPC++ makes.
  const std::map<std::uint32_t, ItemSlot>& slots() const { return slots_; }
  void list_again();

  /// Returns whether something that is not a regular file, such as a link, has one of those names.
  bool has_irregular_file() const { return has_irregular_file_; }
  /// Returns whether the folder holds anything that is in no slot.
  bool has_foreign_files() const { return has_foreign_files_; }

  /// Returns the slot as it is now, without changing the listing.
  ItemSlot look_at(std::uint32_t number) const;

  std::string name_of(std::uint32_t number, FileRole role) const;
  std::string path_of(std::uint32_t number, FileRole role) const;

  /// Returns our key for the item. It is derived from the path, so it changes when the item is
  /// renumbered.
  Digest key_of(std::uint32_t number) const;
  StoredEntry entry_of(std::uint32_t number) const;

private:
  std::string stem_of(std::uint32_t number) const;
  std::optional<std::pair<std::uint32_t, FileRole>> parse_name(std::string_view name) const;
  os::Time last_use_of(std::uint32_t number) const;

  os::Directory directory_;
  std::vector<std::string> steps_;
  FolderKind kind_;
  std::map<std::uint32_t, ItemSlot> slots_;
  bool has_irregular_file_ = false;
  bool has_foreign_files_ = false;
};

/// A FolderVisitor returns whether it has left the folder empty, or would have in a dry run. It is
/// called from several threads at once.
using FolderVisitor = std::function<bool(ItemFolder&)>;

/// EmptyFolders says whether a walk removes the empty folders that it finds, or only counts them.
enum class EmptyFolders { Keep, Remove };

/// FolderWalk is the result of walk_folders().
struct FolderWalk {
  /// This counts the empty folders at any level, including those that hold only empty ones.
  std::uint64_t empty_folders = 0;
  /// There is a message for each folder that could not be read, or whose visit failed.
  std::vector<std::string> errors;
};

/// Visits every folder that may hold items.
FolderWalk walk_folders(const os::Directory& root, EmptyFolders empty_folders,
                        const FolderVisitor& visit);

/// Opens a folder that a walk has shown, and lists only the slot with this number. Returns nothing
/// if the folder has vanished.
std::optional<ItemFolder> open_folder(const os::Directory& root,
                                      const std::vector<std::string>& steps, std::uint32_t number);

/// Returns whether DPC++ might give this name to a folder in the root.
bool is_tree_folder_name(const std::string& name);

/// Returns whether there is a folder that only DPC++ would have made. It stops at the first.
bool has_item_folder(const os::Directory& root);

} // namespace syclcache::admin::dpcpp
