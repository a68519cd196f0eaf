#include "store/bookkeeping.hpp"

#include "os/bytes.hpp"
#include "os/log.hpp"
#include "store/layout.hpp"

namespace syclcache {
namespace {

/// After this we write without the lock. Two writers may then take the same place, and the digests
/// tell which record has survived.
constexpr std::chrono::milliseconds ring_lock_timeout{50};

constexpr std::uint32_t frame_mark = 0x474e5289;
constexpr std::size_t frame_alignment = 8;

struct FrameHeader {
  std::uint32_t mark;
  std::uint32_t size;
  std::uint64_t check;
};

constexpr std::size_t first_record_offset = sizeof(FrameHeader) + sizeof(std::uint64_t);

std::uint64_t frame_check(std::string_view content) {
  return Digest::of(content).half();
}

constexpr std::size_t framed_size(std::size_t content_size) {
  return sizeof(FrameHeader) +
         (content_size + frame_alignment - 1) / frame_alignment * frame_alignment;
}

std::string framed(std::string_view content) {
  std::string frame(bytes_of(
      FrameHeader{frame_mark, static_cast<std::uint32_t>(content.size()), frame_check(content)}));
  frame += content;
  frame.resize(framed_size(content.size()));
  return frame;
}

/// Returns the content of the frame at the start of the bytes, or nothing if no intact frame is
/// there.
std::optional<std::string_view> unframed(std::string_view bytes) {
  if (bytes.size() < sizeof(FrameHeader)) {
    return std::nullopt;
  }
  const auto header = ByteReader(bytes).read<FrameHeader>();
  const std::string_view content = bytes.substr(sizeof header, header.size);
  const bool whole = header.mark == frame_mark && content.size() == header.size &&
                     header.size <= max_ring_record_size && header.check == frame_check(content);
  return whole ? std::optional(content) : std::nullopt;
}

std::string read_start_of(const os::File& file, std::size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(file.read_at(bytes, 0));
  return bytes;
}

std::optional<std::uint64_t> next_offset_in(const os::File& file) {
  const std::string start = read_start_of(file, first_record_offset);
  const auto content = unframed(start);
  if (!content || content->size() != sizeof(std::uint64_t)) {
    return std::nullopt;
  }
  const auto offset = ByteReader(*content).read<std::uint64_t>();
  const bool possible =
      offset >= first_record_offset && offset <= ring_size && offset % frame_alignment == 0;
  return possible ? std::optional(offset) : std::nullopt;
}

} // namespace

BookkeepingFile::BookkeepingFile(const Tree& tree, const std::string& name, os::Duration timeout) {
  const Tree opened = tree.kept_open();
  file_ = opened.open_bookkeeping(name);
  lock_.emplace(*file_, os::Duration::zero());
  try {
    const std::string mark = name + stalled_suffix;
    const bool is_marked = opened.directory().status_of(mark).has_value();
    if (is_marked && lock_->held()) {
      opened.directory().try_remove_file(mark);
    } else if (!is_marked && lock_->is_busy() && lock_.emplace(*file_, timeout).is_busy()) {
      opened.open_bookkeeping(mark);
    }
  } catch (const std::runtime_error& error) {
    log::debug(error.what());
  }
}

void append_to_ring(const Tree& tree, const std::string& name, std::string_view record) {
  if (record.size() > max_ring_record_size) {
    return;
  }
  const std::string frame = framed(record);
  const BookkeepingFile locked(tree, name, ring_lock_timeout);
  const os::File& file = locked.file();
  std::uint64_t offset = next_offset_in(file).value_or(first_record_offset);
  if (offset + frame.size() > ring_size) {
    offset = first_record_offset;
  }
  // The place is claimed first, for the sake of writers that do not share our lock.
  file.write_at(framed(bytes_of(std::uint64_t{offset + frame.size()})), 0);
  file.write_at(frame, offset);
}

std::vector<std::string> read_ring(const Tree& tree, const std::string& name) {
  const auto status = tree.directory().status_of(name);
  const auto file = status && status->kind == os::FileKind::Regular
                        ? tree.directory().open_file(name, os::Access::Read)
                        : std::nullopt;
  const std::string bytes = file ? read_start_of(*file, ring_size) : std::string();
  std::vector<std::string> records;
  for (std::size_t offset = first_record_offset; offset < bytes.size();) {
    const auto record = unframed(std::string_view(bytes).substr(offset));
    if (record) {
      records.emplace_back(*record);
    }
    // Behind the newest record lies the rest of one that it has overwritten.
    offset += record ? framed_size(record->size()) : frame_alignment;
  }
  return records;
}

bool ring_is_damaged(const os::File& file) {
  return file.status().size != 0 && !retry_torn_read([&file] { return next_offset_in(file); });
}

} // namespace syclcache
