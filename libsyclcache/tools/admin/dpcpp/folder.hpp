#pragma once

#include "os/directory.hpp"
#include "store/tree.hpp"

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace syclcache::admin::dpcpp {

enum class FolderKind {
  /// DEVICE/IMAGES/CONSTANTS/OPTIONS, each a hash. Its items are N.src and N.bin.
  Programs,
  /// ext_kernel_compiler/DEVICE/OPTIONS/SOURCE, each a hash. Its items are N.bin.
  CompiledSource,
  /// ext_kernel_compiler/KEY. Its one item is ir.bin, which counts as number 0.
  Bitcode,
};

/// The files that may bear one number.
enum class FileRole { Source, Binary, Time, Lock, TimeLock };

/// What there is under one number. DPC++ calls the source and the binary together an item.
struct ItemSlot {
  std::map<FileRole, os::FileStatus> files;

  bool has(FileRole role) const { return files.contains(role); }
  bool has_item() const { return has(FileRole::Source) || has(FileRole::Binary); }
  std::uint64_t size_of(FileRole role) const { return has(role) ? files.at(role).size : 0; }
  /// As DPC++'s limit counts it.
  std::uint64_t item_size() const { return size_of(FileRole::Source) + size_of(FileRole::Binary); }

  /// Whether both show the same source and binary, unchanged.
  bool has_same_item(const ItemSlot& other) const;
};

/// An open folder at the bottom of the tree, with what was in it when it was last listed.
class ItemFolder {
public:
  /// `steps` are the names that lead to it from the root. Given a number, it lists that slot alone.
  ItemFolder(os::Directory directory, std::vector<std::string> steps, FolderKind kind,
             std::optional<std::uint32_t> only = std::nullopt);

  const os::Directory& directory() const { return directory_; }
  const std::vector<std::string>& steps() const { return steps_; }
  FolderKind kind() const { return kind_; }

  /// Only regular files with names that DPC++ makes are in them.
  const std::map<std::uint32_t, ItemSlot>& slots() const { return slots_; }
  void list_again();

  /// Whether something else, such as a link, has one of those names.
  bool has_irregular_file() const { return has_irregular_file_; }
  /// Whether it holds anything that is in no slot.
  bool has_foreign_files() const { return has_foreign_files_; }

  /// The slot as it is now.
  ItemSlot look_at(std::uint32_t number) const;

  std::string name_of(std::uint32_t number, FileRole role) const;
  std::string path_of(std::uint32_t number, FileRole role) const;

  /// The key follows from the path, so it changes when the item is renumbered.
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

// Finds the folders that hold items. It enters only real directories that are named as DPC++ names
// its own, so whatever else is in the root, such as a cache of ours, is never seen.

/// Called from several threads at once. Says whether the folder is, or would be, left empty.
using FolderVisitor = std::function<bool(ItemFolder&)>;

enum class EmptyFolders { Keep, Remove };

struct FolderWalk {
  /// At any level, with those that hold only empty ones.
  std::uint64_t empty_folders = 0;
  /// A message for each folder that could not be read, or whose visit failed.
  std::vector<std::string> errors;
};

FolderWalk walk_folders(const os::Directory& root, EmptyFolders empty_folders,
                        const FolderVisitor& visit);

/// By the steps of one that a walk has shown, for the sake of one slot. Nothing if it has vanished.
std::optional<ItemFolder> open_folder(const os::Directory& root,
                                      const std::vector<std::string>& steps, std::uint32_t number);

/// Whether DPC++ might give a folder in the root this name.
bool is_tree_folder_name(const std::string& name);

/// Whether there is a folder that only DPC++ would have made. It stops at the first.
bool has_item_folder(const os::Directory& root);

} // namespace syclcache::admin::dpcpp
