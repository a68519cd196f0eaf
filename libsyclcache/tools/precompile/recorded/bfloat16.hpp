#pragma once

#include "image/requirements.hpp"
#include "os/environment.hpp"
#include "precompile/recorded/records.hpp"

#include <optional>
#include <span>
#include <vector>

// A DPC++ program carries two libraries of bfloat16 conversions, and links the one that suits the
// device. A record holds only that one.
namespace syclcache {

Bfloat16Library bfloat16_library_in(const Image& image);

class Bfloat16Libraries {
public:
  /// Gathers those in the records, and those of the DPC++ installations that the variables lead
  /// to: a program's two images are copies of two files there.
  Bfloat16Libraries(std::span<const Record> records, const os::Environment& environment);

  /// The other one of the pair, as far as that can be told.
  std::optional<Image> counterpart_of(const Image& library) const;

private:
  struct Pair {
    Image fallback;
    Image native;
  };

  std::vector<Pair> installed_;
  std::optional<Image> recorded_fallback_;
  std::optional<Image> recorded_native_;
};

} // namespace syclcache
