#pragma once

#include "intel/device_image.hpp"
#include "precompile/files/found_image.hpp"
#include "precompile/files/syclbin.hpp"
#include "precompile/prediction.hpp"

#include <map>
#include <span>
#include <unordered_map>

// This header models how DPC++'s runtime registers the device images of a process, and which of
// them it chooses for a device.
namespace syclcache {

/// IndexedImage holds what DPC++'s runtime notes about an image when a file registers it.
struct IndexedImage {
  const FoundImage* found = nullptr;
  /// This says what is wrong with the image's properties or payload, and is empty if nothing is.
  std::string defect;
  /// The outline has the image's format and requirements but no code, which is enough to tell
  /// whether a device can run it.
  DeviceImage outline;
  std::vector<std::string_view> kernels;
  std::vector<std::string_view> imports;
  /// These are the sets of virtual functions that the image defines or calls.
  std::vector<std::string> virtual_sets;
  bool has_constants = false;
  /// This is set for an image of a SYCLBIN file, which the program loads by itself.
  std::optional<BundleState> bundle_state;
};

/// ImageIndex lists the images of one process by position, and finds them by the symbols that they
/// export. The images must outlive it.
class ImageIndex {
public:
  using Positions = std::span<const std::size_t>;

  explicit ImageIndex(std::span<const FoundImage> images);

  std::size_t size() const { return entries_.size(); }
  const IndexedImage& operator[](std::size_t position) const { return entries_[position]; }

  /// Returns the images that export the symbol.
  Positions exporters_of(std::string_view symbol) const;
  /// Returns the images that define or call functions of the set.
  Positions members_of(std::string_view virtual_set) const;
  Positions images_of(std::string_view file) const;

  /// Returns an image's SPIR-V, which is read at the first call. Throws FormatError, with the
  /// image's name, if it cannot be read.
  const Image& code(std::size_t position);

  /// Returns what the driver compiles of a GPU binary that it gets with these options. The request
  /// owns its image. It reads the binary at each call, and throws as code() does.
  std::optional<Recompilation> recompilation(std::size_t position, const GpuDriver& driver,
                                             std::string_view options);

  /// Returns the description of the SPIR-V in the result of recompilation(), or "" if there is
  /// none. It keeps nothing in memory.
  std::string recompiled_code(std::size_t position, const GpuDriver& driver) const;

private:
  using PositionsByName = std::unordered_map<std::string_view, std::vector<std::size_t>>;

  struct Payload {
    std::optional<Image> code;
    std::string failure;
  };

  void index_symbols(std::size_t position);

  std::vector<IndexedImage> entries_;
  std::vector<Payload> payloads_;
  PositionsByName exporters_;
  PositionsByName virtual_sets_;
  PositionsByName files_;
  /// All destinations share the SPIR-V that they take from GPU binaries.
  std::map<Digest, Image> embedded_code_;
};

/// ImageUse tells what DPC++'s runtime does with an image on one destination, before any link.
struct ImageUse {
  /// This is true for SPIR-V that the device can take, which may therefore be part of a link.
  bool is_linkable = false;
  /// This says why the program will not ask for a build of the image, or why that cannot be
  /// predicted. It is empty for SPIR-V that gets built.
  std::string reason;
  OmissionKind kind = OmissionKind::NotNeeded;
  /// This is true for a GPU binary that the runtime hands to the driver. `reason` then holds only
  /// if the driver does not compile the SPIR-V inside it.
  bool is_loaded_binary = false;
};

/// Returns the use of each image, by position. It reads no payload.
std::vector<ImageUse> choose_images(const ImageIndex& index, const Destination& destination);

} // namespace syclcache
