#pragma once

#include "precompile/dpcpp/image_index.hpp"

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

// This header works out which of a process's images end up in one link.
namespace syclcache {

/// Dependencies lists the images that are linked to a main image, which is one with kernels.
struct Dependencies {
  /// The positions are in ascending order, and leave out the main image.
  std::vector<std::size_t> images;
  /// If it is not empty, this says why the link cannot be put together.
  std::string obstacle;
  /// If it is not empty, this says where another image than the listed one might be chosen.
  std::string ambiguity;
};

/// Resolves imported symbols and virtual functions for one destination. Its functions throw
/// FormatError if a payload that has to be compared cannot be read.
class DependencyFinder {
public:
  /// Both arguments must outlive the finder.
  DependencyFinder(ImageIndex& index, std::span<const ImageUse> uses)
      : index_(index), uses_(uses) {}

  /// Returns the images that the runtime links to an image of a program or a library.
  Dependencies find(std::size_t main);

  /// Returns the images that are linked to one of a SYCLBIN file: the others of that file, and
  /// those of the SYCLBIN files that export what it imports.
  Dependencies find_in_bundles(std::size_t main);

private:
  /// A Provider holds the first image that exports a symbol, and one with other code that does so
  /// too.
  struct Provider {
    std::optional<std::size_t> first;
    std::optional<std::size_t> duplicate;
  };

  /// Returns the image that `importer` gets the symbol from. If there is none, it sets the
  /// obstacle.
  std::optional<std::size_t> resolve(std::string_view symbol, std::size_t importer,
                                     Dependencies& result);
  const Provider& provider_of(std::string_view symbol, bool is_in_bundle);

  ImageIndex& index_;
  std::span<const ImageUse> uses_;
  std::unordered_map<std::string_view, Provider> providers_;
  std::unordered_map<std::string_view, Provider> bundle_providers_;
};

} // namespace syclcache
