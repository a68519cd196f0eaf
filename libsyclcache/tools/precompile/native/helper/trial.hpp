#pragma once

#include "key/key.hpp"

#include <functional>
#include <string_view>

namespace syclcache {

/// Builds a tiny program as any program would, through the loader and with no cache of its own, so
/// that only a hook can count it. `tell` gets each of the `trial_fact`s as soon as it is known.
/// Throws std::runtime_error.
void build_as_any_program(Api api, const std::string& hook,
                          const std::function<void(std::string_view, std::string_view)>& tell);

} // namespace syclcache
