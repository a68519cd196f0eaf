#include "admin/driver/item.hpp"

#include "admin/binary_target.hpp"
#include "admin/driver/folders.hpp"
#include "admin/driver/names.hpp"
#include "image/archive.hpp"
#include "image/spirv.hpp"
#include "intel/zebin.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"

#include <system_error>

#include <elf.h>
#include <fcntl.h>

namespace syclcache::admin::driver {
namespace {

/// The most that we hold in memory. It is the driver's default limit for the whole cache.
constexpr std::uint64_t max_item_size = std::uint64_t{1} << 30;

/// The last two are intermediate code, which only ocloc stores.
bool has_known_start(std::string_view bytes) {
  return bytes.starts_with(ELFMAG) || bytes.starts_with(patch_token_magic) || is_archive(bytes) ||
         is_spirv(bytes) || bytes.starts_with(bitcode_magic);
}

Buffer read_unnoticed(const os::File& file, std::uint64_t size) {
  // Only the owner and root may ask for this.
  if (::fcntl(file.descriptor(), F_SETFL, O_NOATIME) != 0) {
    throw std::runtime_error(
        concat("reading ", file.path(), " would make it look used; run as its owner, or as root"));
  }
  if (size > max_item_size) {
    throw std::runtime_error(concat(file.path(), " is too large to be looked into"));
  }
  Buffer bytes(size);
  file.read_exactly(bytes.span(), 0);
  return bytes;
}

/// Throws FormatError.
EntrySummary summarize_item(const Digest& key, std::string_view bytes) {
  if (bytes.empty()) {
    throw FormatError("the file is empty");
  }
  if (!has_known_start(bytes)) {
    throw FormatError("the file does not start as a device binary does");
  }
  if (is_spirv(bytes)) {
    check_spirv_lengths(bytes);
  } else if (is_archive(bytes)) {
    binaries_in_archive(bytes);
  } else if (bytes.starts_with(ELFMAG) && bytes.size() < sizeof(Elf32_Ehdr)) {
    throw FormatError("the file ends inside its header");
  }
  EntrySummary summary{.binary_size = bytes.size()};
  summary.details.kernels = native_kernel_names(bytes);
  if (const std::string_view api = item_api(key); !api.empty()) {
    summary.key_fields.push_back({std::string(key_field::api), std::string(api)});
  }
  add_target_fields(summary.key_fields, zebin_target(bytes));
  return summary;
}

std::optional<os::File> open_item(const os::Directory& root, const Digest& key) {
  const std::string digits = item_folder(key);
  if (digits.empty()) {
    return root.open_file(item_name(key), os::Access::Read);
  }
  const auto folder = open_folder(root, digits);
  return folder ? folder->open_file(item_name(key), os::Access::Read) : std::nullopt;
}

} // namespace

bool starts_as_item(const os::File& file) {
  std::string start(EI_NIDENT, '\0');
  start.resize(file.read_at(start, 0));
  return has_known_start(start);
}

std::optional<DescribedEntry> describe_item(const os::Directory& root, const StoredEntry& item) {
  DescribedEntry described{item, item_path(root.path(), item.key), Layout::Driver};
  try {
    const auto file = open_item(root, item.key);
    if (!file) {
      return std::nullopt;
    }
    const os::FileStatus status = file->status();
    described.file.size = status.size;
    described.summary = summarize_item(item.key, read_unnoticed(*file, status.size).view());
    described.summary->details.created = status.modified;
  } catch (const FormatError& damage) {
    described.problem = damage.what();
  } catch (const std::runtime_error& error) {
    // Over NFS, a file that another host removes goes stale even while it is open.
    const auto* failure = dynamic_cast<const std::system_error*>(&error);
    if (failure != nullptr && failure->code().value() == ESTALE) {
      return std::nullopt;
    }
    described.problem = error.what();
    described.unreadable = true;
  }
  return described;
}

} // namespace syclcache::admin::driver
