#include "transfer/pack/writer.hpp"

#include "os/text.hpp"

#include <stdexcept>

#include <archive.h>
#include <archive_entry.h>

namespace syclcache::transfer {
namespace {

constexpr int output_block_size = 256 << 10;

} // namespace

PackWriter::PackWriter(PackSink& sink)
    : sink_(sink), archive_(archive_write_new(), archive_write_free) {
  archive* handle = archive_.get();
  if (handle == nullptr) {
    throw std::bad_alloc();
  }
  // Plain ustar, but for a member of 8 GiB or more.
  require(archive_write_set_format_pax_restricted(handle) == ARCHIVE_OK);
  // A libarchive without zstd offers to run a program instead, and says so with a warning.
  require(archive_write_add_filter_zstd(handle) == ARCHIVE_OK);
  require(archive_write_set_filter_option(handle, "zstd", "compression-level", "3") == ARCHIVE_OK);
  require(archive_write_set_bytes_per_block(handle, output_block_size) == ARCHIVE_OK);
  // The zstd program would take padding after the frame for damage.
  require(archive_write_set_bytes_in_last_block(handle, 1) == ARCHIVE_OK);
  require(archive_write_open(handle, this, nullptr, deliver, nullptr) == ARCHIVE_OK);
}

PackWriter::~PackWriter() {
  // Freeing an archive completes it, and one that was given up must not look complete.
  abandoned_ = true;
}

ssize_t PackWriter::deliver(archive* /*handle*/, void* self, const void* bytes,
                            std::size_t size) noexcept {
  auto& writer = *static_cast<PackWriter*>(self);
  try {
    if (!writer.abandoned_) {
      writer.sink_.write({static_cast<const char*>(bytes), size});
    }
    return static_cast<ssize_t>(size);
  } catch (...) {
    writer.failure_ = std::current_exception();
    return -1;
  }
}

void PackWriter::require(bool succeeded) const {
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  if (!succeeded) {
    const char* reason = archive_error_string(archive_.get());
    throw std::runtime_error(
        concat("cannot write a pack: ", reason != nullptr ? reason : "libarchive has failed"));
  }
}

void PackWriter::begin_member(const std::string& name, std::uint64_t size) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> member(archive_entry_new(),
                                                                        archive_entry_free);
  if (!member) {
    throw std::bad_alloc();
  }
  // The owner and the time stay zero.
  archive_entry_set_pathname(member.get(), name.c_str());
  archive_entry_set_mode(member.get(), AE_IFREG | 0644);
  archive_entry_set_size(member.get(), static_cast<la_int64_t>(size));
  require(archive_write_header(archive_.get(), member.get()) == ARCHIVE_OK);
}

void PackWriter::write(std::string_view bytes) {
  require(archive_write_data(archive_.get(), bytes.data(), bytes.size()) == std::ssize(bytes));
}

void PackWriter::add_member(const std::string& name, std::string_view bytes) {
  begin_member(name, bytes.size());
  write(bytes);
}

void PackWriter::finish() {
  require(archive_write_close(archive_.get()) == ARCHIVE_OK);
  sink_.commit();
}

} // namespace syclcache::transfer
