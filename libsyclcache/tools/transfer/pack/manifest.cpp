#include "transfer/pack/manifest.hpp"

#include "config/units.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "store/layout.hpp"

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

} // namespace syclcache::transfer
