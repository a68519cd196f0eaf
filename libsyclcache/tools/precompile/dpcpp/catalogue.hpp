#pragma once

#include "intel/device_image.hpp"
#include "precompile/files/found_image.hpp"

#include <span>
#include <unordered_map>

namespace syclcache {

/// What DPC++'s runtime notes about an image when a file registers it.
struct CatalogueEntry {
  const FoundImage* found = nullptr;
  /// If not empty, what is wrong with its properties or its payload.
  std::string defect;
  /// For judge(). It has no code, but its format.
  DeviceImage outline;
  std::vector<std::string_view> kernels;
  std::vector<std::string_view> imports;
  /// The sets of virtual functions that it defines or calls.
  std::vector<std::string> virtual_sets;
  bool has_constants = false;
};

/// The images of one process, known by their positions. They must outlive it.
class Catalogue {
public:
  using Positions = std::span<const std::size_t>;

  explicit Catalogue(std::span<const FoundImage> images);

  std::size_t size() const { return entries_.size(); }
  const CatalogueEntry& operator[](std::size_t position) const { return entries_[position]; }

  Positions exporters_of(std::string_view symbol) const;
  Positions members_of(std::string_view virtual_set) const;

  /// A SPIR-V payload, which is read once. Throws FormatError, which names the image.
  const Image& code(std::size_t position);

private:
  using Index = std::unordered_map<std::string_view, std::vector<std::size_t>>;

  struct Payload {
    std::optional<Image> code;
    std::string failure;
  };

  void index_symbols(std::size_t position);

  std::vector<CatalogueEntry> entries_;
  std::vector<Payload> payloads_;
  Index exporters_;
  Index virtual_sets_;
};

} // namespace syclcache
