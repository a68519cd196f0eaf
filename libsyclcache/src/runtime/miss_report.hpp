#pragma once

#include "runtime/resolution.hpp"
#include "store/history.hpp"

// Leaves word of a build for `syclcache explain`. Whatever goes wrong here is only logged.
namespace syclcache {

/// `miss` has what the lookup and the build have found out; the rest is taken from the plan.
void report_miss(const Tree& tree, const Plan& plan, Miss miss) noexcept;

void report_uncacheable(const std::string& root, std::string_view reason) noexcept;

} // namespace syclcache
