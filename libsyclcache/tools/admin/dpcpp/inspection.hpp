#pragma once

#include "admin/dpcpp/folder.hpp"
#include "admin/dpcpp/item_files.hpp"
#include "admin/findings.hpp"

// These functions read and check one item (entry) of DPC++'s cache, which they take by its folder
// and its number.
namespace syclcache::admin::dpcpp {

/// These kinds of problem occur only in DPC++'s layout.
namespace tree_problem {
inline constexpr std::string_view missing_half = "missing_half";
inline constexpr std::string_view wrong_folder = "wrong_folder";
inline constexpr std::string_view duplicate = "duplicate";
inline constexpr std::string_view gap = "gap";
inline constexpr std::string_view missing_time = "missing_time";
inline constexpr std::string_view stale_lock = "stale_lock";
} // namespace tree_problem

/// ItemKey is the whole content of a .src file.
struct ItemKey {
  SourceFile source;
  std::string images;
};

/// Reads the item's .src file. Throws FormatError if it is damaged or in the wrong folder, and
/// another std::runtime_error if it cannot be read.
ItemKey read_item_key(const ItemFolder& folder, std::uint32_t number);

/// ItemCheck is the result of inspect_item().
struct ItemCheck {
  /// This is a digest of the whole key. It is absent if no program's request can match the item in
  /// this folder.
  std::optional<Digest> key;
  /// The problem is absent if the item is sound.
  std::optional<Problem> problem;
};

/// Reads and checks every byte of the item.
ItemCheck inspect_item(const ItemFolder& folder, std::uint32_t number);

/// Reads only what a listing needs of the item.
DescribedEntry describe_item(const ItemFolder& folder, std::uint32_t number);

/// Returns the path of the .bin file if there is one, and otherwise that of the .src file.
std::string path_of_item(const ItemFolder& folder, std::uint32_t number);

} // namespace syclcache::admin::dpcpp
