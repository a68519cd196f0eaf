#include "precompile/files/allowance.hpp"

#include "config/units.hpp"
#include "os/text.hpp"
#include "precompile/files/limits.hpp"

#include <algorithm>

namespace syclcache {
namespace {

[[noreturn]] void refuse_excess(std::string_view limit, std::string_view what) {
  throw InvalidValue(concat("it describes more than ", limit, " of ", what,
                            ", which is the limit for this file. See LIMITS in syclcache(1)."));
}

} // namespace

std::uint64_t Allowance::share() const {
  return file_limits::slack + file_limits::sharing * file_size_;
}

void Allowance::spend(std::uint64_t bytes) {
  const std::uint64_t limit = std::min(share(), file_limits::description_size);
  if (bytes > limit - described_) {
    refuse_excess(format_size(limit), "names, options and properties");
  }
  described_ += bytes;
}

void Allowance::spend_on(const FoundImage& image) {
  spend(sizeof image + image.name.size());
  if (++images_ > file_limits::image_count) {
    refuse_excess(concat(file_limits::image_count), "its images");
  }
  stored_ += image.stored_size;
  if (stored_ > share()) {
    refuse_excess(format_size(share()), "stored images");
  }
  decompressed_ += image.size;
  if (decompressed_ > file_limits::total_size) {
    refuse_excess(format_size(file_limits::total_size), "decompressed images");
  }
}

} // namespace syclcache
