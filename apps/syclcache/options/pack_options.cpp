#include "options/pack_options.hpp"

#include "cli/transfer_actions.hpp"

#include <system_error>

namespace syclcache::cli {
namespace {

bool is_regular_file(const std::string& path) {
  try {
    const auto status = os::status_of(path);
    return status && status->kind == os::FileKind::Regular;
  } catch (const std::system_error&) {
    // Opening it as a cache will say what is wrong.
    return false;
  }
}

} // namespace

std::optional<std::string> named_pack(const Invocation& invocation,
                                      std::span<const std::string> operands) {
  if (operands.size() > 1) {
    throw InvalidValue(concat("the argument '", operands[1], "' is not expected. Name one pack."));
  }
  if (!operands.empty()) {
    return operands.front();
  }
  const std::string& dir = invocation.settings().dir;
  return invocation.has("--dir") && is_regular_file(dir) ? std::optional(dir) : std::nullopt;
}

CacheChoice caches_to_show(const Invocation& invocation, std::span<const std::string> operands) {
  CacheChoice choice = chosen_caches_or_pack(invocation, operands);
  if (operands.empty()) {
    add_read_only_stores(choice, invocation);
  }
  return choice;
}

CacheChoice chosen_caches_or_pack(const Invocation& invocation,
                                  std::span<const std::string> operands) {
  const auto pack = named_pack(invocation, operands);
  if (!pack) {
    return chosen_caches(invocation);
  }
  if (invocation.has(all_option.name) || invocation.has(layout_option.name)) {
    throw InvalidValue(concat("--all and --layout are for caches, and '", *pack,
                              "' is taken for a pack. Name a cache's folder with --dir."));
  }
  return {{pack_catalog(*pack)}};
}

} // namespace syclcache::cli
