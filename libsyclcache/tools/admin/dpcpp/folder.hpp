#pragma once

#include "os/directory.hpp"
#include "store/tree.hpp"

#include <cstdint>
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
enum class Part { Source, Binary, Time, Lock, TimeLock };

/// What there is under one number. DPC++ calls the source and the binary together an item.
struct Slot {
  std::map<Part, os::FileStatus> files;

  bool has(Part part) const { return files.contains(part); }
  bool has_item() const { return has(Part::Source) || has(Part::Binary); }
  std::uint64_t size_of(Part part) const { return has(part) ? files.at(part).size : 0; }
  /// As DPC++'s limit counts it.
  std::uint64_t item_size() const { return size_of(Part::Source) + size_of(Part::Binary); }

  /// Whether both show the same source and binary, unchanged.
  bool has_same_item(const Slot& other) const;
};

/// An open folder at the bottom of the tree, with what was in it when it was last listed.
class Folder {
public:
  /// `steps` are the names that lead to it from the root. Given a number, it lists that slot alone.
  Folder(os::Directory directory, std::vector<std::string> steps, FolderKind kind,
         std::optional<std::uint32_t> only = std::nullopt);

  const os::Directory& directory() const { return directory_; }
  const std::vector<std::string>& steps() const { return steps_; }
  FolderKind kind() const { return kind_; }

  /// Only regular files with names that DPC++ makes are in them.
  const std::map<std::uint32_t, Slot>& slots() const { return slots_; }
  void list_again();

  /// Whether something else, such as a link, has one of those names.
  bool has_impostor() const { return has_impostor_; }
  /// Whether it holds anything that is in no slot.
  bool has_strangers() const { return has_strangers_; }

  /// The slot as it is now.
  Slot look_at(std::uint32_t number) const;

  std::string name_of(std::uint32_t number, Part part) const;
  std::string path_of(std::uint32_t number, Part part) const;

  /// The key follows from the path, so it changes when the item is renumbered.
  Digest key_of(std::uint32_t number) const;
  StoredEntry entry_of(std::uint32_t number) const;

private:
  std::string stem_of(std::uint32_t number) const;
  std::optional<std::pair<std::uint32_t, Part>> parse_name(std::string_view name) const;
  os::Time last_use_of(std::uint32_t number) const;

  os::Directory directory_;
  std::vector<std::string> steps_;
  FolderKind kind_;
  std::map<std::uint32_t, Slot> slots_;
  bool has_impostor_ = false;
  bool has_strangers_ = false;
};

} // namespace syclcache::admin::dpcpp
