#include "transfer/pack/format.hpp"

#include "config/units.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "store/layout.hpp"

#include <algorithm>
#include <stdexcept>

#include <archive.h>
#include <archive_entry.h>
#include <nlohmann/json.hpp>

namespace syclcache::transfer {
namespace {

constexpr std::uint64_t pack_version = 1;

nlohmann::json parse_member(std::string_view text) {
  return nlohmann::json::parse(text, nullptr, false);
}

std::uint64_t count_in(const nlohmann::json& object, const char* name, std::string_view member) {
  const auto found = object.find(name);
  if (found == object.end() || !found->is_number_unsigned()) {
    throw FormatError(concat(member, " does not have the number '", name, '\''));
  }
  return found->get<std::uint64_t>();
}

constexpr std::size_t pack_buffer_size = 256 << 10;

/// zstd packs up to 32,000 bytes into one, and a header's length is judged only between two pieces
/// of input.
constexpr std::size_t input_piece_size = 512;
constexpr std::int64_t max_header_size = 1 << 20;

constexpr std::uint64_t max_manifest_size = 64 << 10;

/// This bounds all members that are not entries, each with a block for its header. That leaves room
/// for every shard's folder in a pack that was put together again with tar.
constexpr std::uint64_t max_stray_size = 4 << 20;

constexpr std::size_t max_shown_name_size = 100;

constexpr int output_block_size = 256 << 10;

} // namespace

std::string encode_manifest(const Manifest& manifest) {
  return concat(R"({"version": )", pack_version, R"(, "entries": )", manifest.entries,
                R"(, "disk_size": )", manifest.disk_size, R"(, "inputs": )",
                manifest.has_inputs ? "true" : "false", "}\n");
}

Manifest decode_manifest(std::string_view text, std::string_view pack) {
  const nlohmann::json object = parse_member(text);
  if (const auto version = count_in(object, "version", manifest_member); version > pack_version) {
    throw InvalidValue(concat(pack, " is a pack of version ", version,
                              ", and this syclcache reads version ", pack_version,
                              ". Use a newer syclcache."));
  }
  const auto inputs = object.find("inputs");
  return {count_in(object, "entries", manifest_member),
          count_in(object, "disk_size", manifest_member),
          inputs != object.end() && *inputs == true};
}

std::string encode_pack_end(std::uint64_t entries) {
  return concat(R"({"entries": )", entries, "}\n");
}

std::uint64_t decode_pack_end(std::string_view text) {
  return count_in(parse_member(text), "entries", end_member);
}

std::string member_name(const Digest& key) {
  return concat(tree_name, '/', shard_name(shard_of(key)), '/', entry_name(key));
}

std::optional<Digest> key_of_member(std::string_view name) {
  const std::vector<std::string> parts = split(name, "/");
  const auto key = parts.size() == 3 ? Digest::from_hex(parts[1] + parts[2]) : std::nullopt;
  return key && member_name(*key) == name ? key : std::nullopt;
}

std::string DamagedPack::sentence(std::string_view pack) const {
  return concat(pack, " is damaged: ", what(), ". Copy or export it again.");
}

PackReader::PackReader(const std::string& path)
    : source_(path), input_(pack_buffer_size), output_(pack_buffer_size),
      archive_(archive_read_new(), archive_read_free) {
  if (!archive_) {
    throw std::bad_alloc();
  }
  try {
    read_manifest();
  } catch (const DamagedPack& damage) {
    throw InvalidValue(
        concat(name(), " is not a pack, or is damaged at its start: ", damage.what(),
               ". Name a file that 'syclcache export' has made, or a cache's folder with --dir."));
  }
}

void PackReader::read_manifest() {
  archive* handle = archive_.get();
  // With the option, the stream is read to its very end, so damage and additions there show.
  if (archive_read_support_filter_zstd(handle) != ARCHIVE_OK ||
      archive_read_support_format_tar(handle) != ARCHIVE_OK ||
      archive_read_set_format_option(handle, "tar", "read_concatenated_archives", "1") !=
          ARCHIVE_OK) {
    throw std::runtime_error("this libarchive cannot read .tar.zst. Install one that has zstd.");
  }
  if (archive_read_open(handle, this, nullptr, supply, nullptr) != ARCHIVE_OK) {
    fail();
  }
  const auto first = next_member();
  if (!first || !first->is_file || first->name != manifest_member) {
    throw DamagedPack(concat("it does not begin with ", manifest_member));
  }
  try {
    manifest_ = decode_manifest(read_text(*first), name());
  } catch (const FormatError& error) {
    throw DamagedPack(error.what());
  }
}

ssize_t PackReader::supply(archive* handle, void* self, const void** bytes) noexcept {
  auto& reader = *static_cast<PackReader*>(self);
  try {
    if (reader.header_limit_ && archive_filter_bytes(handle, 0) > *reader.header_limit_) {
      throw DamagedPack("a member's header does not end");
    }
    if (reader.unread_input_.empty()) {
      reader.unread_input_ = {reader.input_.data(), reader.source_.read(reader.input_.span())};
      reader.input_has_ended_ = reader.unread_input_.empty();
    }
    const std::string_view piece = reader.unread_input_.substr(0, input_piece_size);
    reader.unread_input_.remove_prefix(piece.size());
    *bytes = piece.data();
    return std::ssize(piece);
  } catch (...) {
    reader.failure_ = std::current_exception();
    return -1;
  }
}

void PackReader::fail() const {
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  const char* text = archive_error_string(archive_.get());
  const std::string reason = text != nullptr ? text : "libarchive cannot read it";
  const bool is_cut = input_has_ended_ && to_lower(reason).find("truncated") != std::string::npos;
  throw DamagedPack(is_cut ? "it is cut short" : reason);
}

/// Skips folders.
std::optional<PackReader::Member> PackReader::next_member() {
  for (;;) {
    // What the caller has left of the last member does not count towards this header.
    while (has_open_member_ && !read().empty()) {
    }
    archive_entry* header = nullptr;
    header_limit_ = archive_filter_bytes(archive_.get(), 0) + max_header_size;
    const int status = archive_read_next_header(archive_.get(), &header);
    header_limit_.reset();
    if (status == ARCHIVE_EOF && !failure_) {
      return std::nullopt;
    }
    // A warning is about a name that the locale cannot show, or an attribute that we do not use.
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) {
      fail();
    }
    has_open_member_ = true;
    const auto size = static_cast<std::uint64_t>(archive_entry_size(header));
    if (archive_entry_filetype(header) == AE_IFDIR) {
      count_stray(size);
      continue;
    }
    const char* path = archive_entry_pathname(header);
    const std::string_view member = path != nullptr ? path : "";
    return Member{
        std::string(member.substr(member.starts_with("./") ? 2 : 0, max_shown_name_size)), size,
        archive_entry_filetype(header) == AE_IFREG && archive_entry_hardlink(header) == nullptr};
  }
}

std::string_view PackReader::read() {
  throw_if_interrupted();
  const la_ssize_t count = archive_read_data(archive_.get(), output_.data(), output_.size());
  if (count < 0) {
    fail();
  }
  return output_.view().substr(0, count);
}

std::string PackReader::read_text(const Member& member) {
  if (member.size > max_manifest_size) {
    throw DamagedPack(concat(member.name, " has ", format_size(member.size)));
  }
  std::string text;
  for (std::string_view piece = read(); !piece.empty() && text.size() <= max_manifest_size;
       piece = read()) {
    text += piece;
  }
  return text;
}

void PackReader::count_stray(std::uint64_t size) {
  stray_size_ += std::min(size, max_stray_size) + block_size;
  if (stray_size_ > max_stray_size) {
    throw DamagedPack(
        concat("more than ", format_size(max_stray_size), " of it is something else than entries"));
  }
}

std::optional<PackedEntry> PackReader::next() {
  while (const auto member = next_member()) {
    if (const auto key = member->is_file ? key_of_member(member->name) : std::nullopt) {
      if (++entries_ > manifest_.entries || member->size > manifest_.disk_size - disk_size_ ||
          disk_size(member->size) > manifest_.disk_size - disk_size_) {
        throw DamagedPack("it holds more than its manifest announces");
      }
      disk_size_ += disk_size(member->size);
      return PackedEntry{*key, member->size};
    }
    count_stray(member->size);
    if (member->is_file && member->name == end_member) {
      try {
        final_count_ = decode_pack_end(read_text(*member));
      } catch (const FormatError& error) {
        throw DamagedPack(error.what());
      }
    } else if (member->name == manifest_member) {
      throw DamagedPack("a second pack follows the first");
    } else {
      passed_over_.push_back(concat("Passed over '", member->name, "', which is not an entry."));
    }
  }
  if (!final_count_) {
    throw DamagedPack("it is cut short");
  }
  if (*final_count_ != entries_) {
    throw DamagedPack(concat("it was made with ", *final_count_, " entries, and has ", entries_));
  }
  return std::nullopt;
}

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
