#pragma once

#include "precompile/dpcpp/choice.hpp"

namespace syclcache {

/// The images that DPC++ links to one with kernels.
struct Dependencies {
  /// Positions, ascending and without that of the main image.
  std::vector<std::size_t> images;
  /// If not empty, why the link cannot be put together.
  std::string obstacle;
  /// If not empty, where DPC++ might choose another image than the one that is listed.
  std::string ambiguity;
};

/// Resolves imported symbols and virtual functions for one destination.
class DependencyFinder {
public:
  /// Both must outlive it.
  DependencyFinder(Catalogue& catalogue, std::span<const ImageUse> uses)
      : catalogue_(catalogue), uses_(uses) {}

  /// Throws FormatError if a payload that has to be compared cannot be read.
  Dependencies find(std::size_t main);

private:
  /// The first image that exports a symbol, and one with other code that does so too.
  struct Provider {
    std::optional<std::size_t> first;
    std::optional<std::size_t> rival;
  };

  const Provider& provider_of(std::string_view symbol);

  Catalogue& catalogue_;
  std::span<const ImageUse> uses_;
  std::unordered_map<std::string_view, Provider> providers_;
};

} // namespace syclcache
