#pragma once

#include "cache/resolution.hpp"
#include "store/history.hpp"

// Leaves word of a request for `syclcache explain` and `syclcache doctor`. Whatever goes wrong here
// is only logged.
namespace syclcache {

/// These two do nothing unless a doctor runs the program.
void report_hit() noexcept;
void report_start_of_miss(const Plan& plan, const Settings& settings) noexcept;

/// `miss` has what the lookup and the build have found out; the rest is taken from the plan. With
/// no tree, it is not recorded in the cache.
void report_miss(const std::optional<Tree>& tree, const Plan& plan, Miss miss) noexcept;

/// With an empty root, it is not recorded in the cache.
void report_uncacheable(const std::string& root, std::string_view reason) noexcept;

} // namespace syclcache
