#pragma once

#include "admin/dpcpp/folder.hpp"

#include <functional>

// Finds the folders that hold items. It enters only real directories that are named as DPC++ names
// its own, so whatever else is in the root, such as a cache of ours, is never seen.
namespace syclcache::admin::dpcpp {

/// Called from several threads at once. Says whether the folder is, or would be, left empty.
using FolderVisitor = std::function<bool(Folder&)>;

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
std::optional<Folder> open_folder(const os::Directory& root, const std::vector<std::string>& steps,
                                  std::uint32_t number);

/// Whether DPC++ might give a folder in the root this name.
bool is_tree_folder_name(const std::string& name);

/// Whether there is a folder that only DPC++ would have made. It stops at the first.
bool has_item_folder(const os::Directory& root);

} // namespace syclcache::admin::dpcpp
