#include "admin/driver/folders.hpp"

#include "admin/driver/names.hpp"
#include "admin/walk.hpp"
#include "os/system_calls.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include <fcntl.h>
#include <sys/stat.h>

namespace syclcache::admin::driver {
namespace {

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

/// Nothing unless there is a regular file. Its last use is its access time, as the driver has it.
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

} // namespace

std::optional<os::Directory> open_folder(const os::Directory& root, std::string_view digits) {
  const auto upper = root.open_directory({digits[0]});
  return upper ? upper->open_directory({digits[1]}) : std::nullopt;
}

std::vector<std::string> walk_items(const os::Directory& root, const FolderVisitor& visit) {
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

} // namespace syclcache::admin::driver
