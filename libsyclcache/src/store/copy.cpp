#include "store/copy.hpp"

#include "os/bytes.hpp"
#include "store/entry_check.hpp"
#include "store/layout.hpp"

#include <algorithm>

namespace syclcache {

PublishResult copy_entry(const Store& from, const Tree& to, const Digest& key, Existing existing,
                         std::uint64_t max_size) {
  const auto file = os::File::open(entry_path(from.root(), key), os::Links::Refuse);
  if (!file) {
    throw FormatError("it has been removed");
  }
  const std::uint64_t size = file->status().size;
  if (!fits_alone(size, max_size)) {
    return {Publication::TooLarge};
  }
  constexpr std::uint64_t largest_piece = std::uint64_t{1} << 20;
  EntryCheck check(size, key);
  Draft draft(to, key);
  std::string piece;
  for (std::uint64_t offset = 0; offset < size; offset += largest_piece) {
    piece.resize(std::min(size - offset, largest_piece));
    piece.resize(file->read_at(piece, offset));
    check.add(piece);
    draft.append(piece);
  }
  check.finish();
  return draft.publish(existing, max_size);
}

} // namespace syclcache
