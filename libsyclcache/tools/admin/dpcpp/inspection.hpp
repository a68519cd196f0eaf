#pragma once

#include "admin/dpcpp/folder.hpp"
#include "admin/dpcpp/item_files.hpp"
#include "admin/findings.hpp"

namespace syclcache::admin::dpcpp {

/// The kinds of problem that only DPC++'s layout has.
namespace tree_problem {
inline constexpr std::string_view missing_half = "missing_half";
inline constexpr std::string_view wrong_folder = "wrong_folder";
inline constexpr std::string_view duplicate = "duplicate";
inline constexpr std::string_view gap = "gap";
inline constexpr std::string_view missing_time = "missing_time";
inline constexpr std::string_view stale_lock = "stale_lock";
} // namespace tree_problem

struct ItemKey {
  SourceFile source;
  std::string images;
};

/// All of the .src file in that slot. Throws FormatError if it is damaged or in the wrong folder,
/// and another std::runtime_error if it cannot be read.
ItemKey read_item_key(const ItemFolder& folder, std::uint32_t number);

struct ItemCheck {
  /// Of the whole key. Nothing if no program's request can match it in this folder.
  std::optional<Digest> key;
  /// Nothing if the item is sound.
  std::optional<Problem> problem;
};

/// Reads and checks every byte of the item in that slot.
ItemCheck inspect_item(const ItemFolder& folder, std::uint32_t number);

/// Reads what a listing needs of it.
DescribedEntry describe_item(const ItemFolder& folder, std::uint32_t number);

/// The .bin file if there is one, or else the .src file.
std::string path_of_item(const ItemFolder& folder, std::uint32_t number);

} // namespace syclcache::admin::dpcpp
