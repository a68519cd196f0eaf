#include "admin/driver/items.hpp"

#include "admin/findings.hpp"
#include "admin/parallel.hpp"
#include "image/spirv.hpp"
#include "intel/zebin.hpp"
#include "key/key.hpp"
#include "os/bytes.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <set>
#include <system_error>

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

namespace syclcache::admin::driver {
namespace {

constexpr std::size_t hash_digits = 16;
constexpr std::array<std::string_view, 3> item_suffixes = {".cl_cache", ".l0_cache",
                                                           ".ocloc_cache"};
/// This bit of a key's last byte marks an item in a folder. The lower bits hold the suffix's index.
constexpr unsigned char nested_flag = 0x10;

std::size_t suffix_index(const Digest& key) {
  return key.bytes.back() % nested_flag;
}

/// A flat cache is one folder, which is cut up so that all threads have work.
constexpr std::size_t items_per_batch = 64;

constexpr std::size_t nested_folder_count = folder_digits.size() * folder_digits.size();

std::string nested_folder(std::size_t index) {
  return {folder_digits[index / folder_digits.size()], folder_digits[index % folder_digits.size()]};
}

std::vector<Digest> keys_in(const os::Directory& folder, std::string_view digits) {
  std::vector<Digest> keys;
  for (const std::string& name : folder.names()) {
    if (const auto key = item_key(digits, name)) {
      keys.push_back(*key);
    }
  }
  return keys;
}

/// Returns the item's size and last use, or nothing unless it is a regular file. The last use is
/// the access time, as it is for the driver.
std::optional<StoredEntry> stored_item(const os::Directory& folder, const Digest& key) {
  const std::string name = item_name(key);
  struct stat status{};
  if (os::uninterrupted([&] {
        return os::system_calls.status_at(folder.file().descriptor(), name.c_str(), &status,
                                          AT_SYMLINK_NOFOLLOW);
      }) != 0) {
    if (!os::errno_says_absent()) {
      os::throw_errno("examine", folder.path_of(name));
    }
    return std::nullopt;
  }
  if (!S_ISREG(status.st_mode)) {
    return std::nullopt;
  }
  // Files can carry any date, and nanoseconds in 64 bits end in the year 2262.
  const std::chrono::seconds seconds(std::clamp<time_t>(status.st_atim.tv_sec, 0, 9'000'000'000));
  return StoredEntry{key, static_cast<std::uint64_t>(status.st_size),
                     os::Time(seconds + os::Duration(status.st_atim.tv_nsec))};
}

std::vector<StoredEntry> items_of(const os::Directory& folder, std::span<const Digest> keys) {
  std::vector<StoredEntry> items;
  for (const Digest& key : keys) {
    if (const auto item = stored_item(folder, key)) {
      items.push_back(*item);
    }
  }
  return items;
}

/// We hold no larger item in memory. This is the driver's default limit for the whole cache.
constexpr std::uint64_t max_item_size = std::uint64_t{1} << 30;

/// Recognises the formats of items. SPIR-V and bitcode are intermediate code, which only ocloc
/// stores.
bool has_known_start(std::string_view bytes) {
  return bytes.starts_with(ELFMAG) || bytes.starts_with(patch_token_magic) || is_archive(bytes) ||
         is_spirv(bytes) || bytes.starts_with(bitcode_magic);
}

/// Reads the file without changing its access time.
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

bool is_folder_name(std::string_view name) {
  return name.size() == 1 && is_hex(name);
}

bool is_temporary_name(std::string_view name) {
  constexpr std::string_view prefix = "cl_cache.";
  constexpr std::size_t random_letters = 6;
  return name.size() == prefix.size() + random_letters && name.starts_with(prefix) &&
         to_lower(name).find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz", prefix.size()) ==
             std::string::npos;
}

std::optional<Digest> item_key(std::string_view folder, std::string_view name) {
  if (name.size() < hash_digits || !name.starts_with(folder)) {
    return std::nullopt;
  }
  const auto* suffix = std::ranges::find(item_suffixes, name.substr(hash_digits));
  auto key = Digest::from_hex(concat(name.substr(0, hash_digits), std::string(hash_digits, '0')));
  if (!key || suffix == item_suffixes.end()) {
    return std::nullopt;
  }
  key->bytes.back() = static_cast<unsigned char>(suffix - item_suffixes.begin() +
                                                 (folder.empty() ? 0 : nested_flag));
  return key;
}

std::string item_name(const Digest& key) {
  return concat(key.hex().substr(0, hash_digits), item_suffixes.at(suffix_index(key)));
}

std::string item_folder(const Digest& key) {
  return key.hex().substr(0, key.bytes.back() >= nested_flag ? 2 : 0);
}

std::string item_path(std::string_view root, const Digest& key) {
  std::string path(root);
  for (const char digit : item_folder(key)) {
    path += {'/', digit};
  }
  return concat(path, '/', item_name(key));
}

std::string_view item_api(const Digest& key) {
  const std::array apis = {name_of(Api::OpenCl), name_of(Api::LevelZero), std::string_view()};
  return apis.at(suffix_index(key));
}

std::optional<os::Directory> open_folder(const os::Directory& root, std::string_view digits) {
  const auto upper = root.open_directory({digits[0]});
  return upper ? upper->open_directory({digits[1]}) : std::nullopt;
}

std::vector<std::string> walk_items(const os::Directory& root, const ItemVisitor& visit) {
  std::set<std::string> errors;
  std::mutex mutex;
  const auto attempt = [&](const std::function<void()>& work) {
    try {
      work();
    } catch (const std::runtime_error& error) {
      const std::lock_guard lock(mutex);
      errors.emplace(error.what());
    }
  };
  std::vector<Digest> flat;
  attempt([&] { flat = keys_in(root, ""); });
  in_parallel((flat.size() + items_per_batch - 1) / items_per_batch, [&](std::size_t batch) {
    const auto rest = std::span(flat).subspan(batch * items_per_batch);
    attempt(
        [&] { visit(root, items_of(root, rest.first(std::min(rest.size(), items_per_batch)))); });
  });
  in_parallel(nested_folder_count, [&](std::size_t index) {
    attempt([&] {
      const std::string digits = nested_folder(index);
      if (const auto folder = open_folder(root, digits)) {
        visit(*folder, items_of(*folder, keys_in(*folder, digits)));
      }
    });
  });
  return {errors.begin(), errors.end()};
}

bool holds_item(const os::Directory& root) {
  const auto has_one = [](const os::Directory& folder, std::string_view digits) {
    return std::ranges::any_of(keys_in(folder, digits), [&folder](const Digest& key) {
      return stored_item(folder, key).has_value();
    });
  };
  if (has_one(root, "")) {
    return true;
  }
  for (std::size_t index = 0; index < nested_folder_count; ++index) {
    try {
      const std::string digits = nested_folder(index);
      if (const auto folder = open_folder(root, digits); folder && has_one(*folder, digits)) {
        return true;
      }
    } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): it may be anyone's folder
    }
  }
  return false;
}

void remove_empty_folders(const os::Directory& root) {
  for (const char upper_digit : folder_digits) {
    if (const auto upper = root.open_directory({upper_digit})) {
      for (const char digit : folder_digits) {
        upper->try_remove_empty_directory({digit});
      }
      root.try_remove_empty_directory({upper_digit});
    }
  }
}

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
