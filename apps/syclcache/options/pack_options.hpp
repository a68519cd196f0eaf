#pragma once

#include "options/cache_options.hpp"

// Packs in the place of a cache, for the verbs that only read.
namespace syclcache::cli {

inline constexpr Option no_inputs_option{
    "--no-inputs", "", "Leave out source, SPIR-V, logs, and entries that hold them"};

/// The pack that an operand or --dir names, if any. Throws InvalidValue.
std::optional<std::string> named_pack(const Invocation& invocation,
                                      std::span<const std::string> operands = {});

/// That pack, or else chosen_caches().
CacheChoice chosen_caches_or_pack(const Invocation& invocation,
                                  std::span<const std::string> operands = {});
/// The same with the read-only stores, unless a pack or a folder is named.
CacheChoice caches_to_show(const Invocation& invocation,
                           std::span<const std::string> operands = {});

} // namespace syclcache::cli
