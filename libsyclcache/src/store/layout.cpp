#include "store/layout.hpp"

#include "os/bytes.hpp"
#include "os/machine.hpp"
#include "os/text.hpp"

namespace syclcache {
namespace {

constexpr std::size_t shard_digits = 2;
constexpr std::size_t entry_digits = 30;
constexpr std::string_view lease_infix = ".lease.";
constexpr std::string_view temporary_infix = ".tmp.";
/// A host tag and a random number, of this many digits each.
constexpr std::size_t tag_digits = 16;

} // namespace

std::string shard_name(unsigned shard) {
  return to_hex(bytes_of(static_cast<std::uint8_t>(shard)));
}

std::string entry_name(const Digest& key) {
  return key.hex().substr(shard_digits);
}

std::string entry_path(std::string_view root, const Digest& key) {
  const std::string hex = key.hex();
  std::string path;
  path.reserve(root.size() + std::string_view(tree_name).size() + hex.size() + 3);
  path.append(root).append("/").append(tree_name).append("/");
  path.append(hex, 0, shard_digits).append("/").append(hex, shard_digits);
  return path;
}

std::string lease_name(const Digest& key, unsigned generation) {
  return concat(entry_name(key), lease_infix, generation);
}

std::string temporary_name(const Digest& key, std::string_view host_tag) {
  return concat(entry_name(key), temporary_infix, host_tag, to_hex(bytes_of(os::random_number())));
}

std::optional<ShardFileName> parse_name(unsigned shard, std::string_view name) {
  using enum ShardFileName::Kind;
  std::array<char, shard_digits + entry_digits> hex{};
  shard_name(shard).copy(hex.data(), shard_digits);
  name.copy(hex.data() + shard_digits, entry_digits);
  const auto key = Digest::from_hex(bytes_of(hex));
  if (!key) {
    return std::nullopt;
  }
  const std::string_view suffix = name.substr(entry_digits);
  if (suffix.empty()) {
    return ShardFileName{Entry, *key};
  }
  if (suffix.starts_with(lease_infix) && parse_unsigned(suffix.substr(lease_infix.size()))) {
    return ShardFileName{Lease, *key};
  }
  if (suffix.starts_with(temporary_infix)) {
    const std::string_view digits = suffix.substr(temporary_infix.size());
    if (digits.size() == 2 * tag_digits && is_hex(digits)) {
      return ShardFileName{Temporary, *key, std::string(digits.substr(0, tag_digits))};
    }
  }
  return std::nullopt;
}

} // namespace syclcache
