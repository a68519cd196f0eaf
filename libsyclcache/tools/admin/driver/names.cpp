#include "admin/driver/names.hpp"

#include "key/key.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <array>

namespace syclcache::admin::driver {
namespace {

constexpr std::size_t hash_digits = 16;
constexpr std::array<std::string_view, 3> item_suffixes = {".cl_cache", ".l0_cache",
                                                           ".ocloc_cache"};
/// In a key's last byte, above the index of the suffix.
constexpr unsigned char nested_flag = 0x10;

std::size_t suffix_index(const Digest& key) {
  return key.bytes.back() % nested_flag;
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

} // namespace syclcache::admin::driver
