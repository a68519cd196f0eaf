#pragma once

#include "hook/level_zero/preload/symbols.hpp"

namespace syclcache::level_zero::preload {

/// Finds the C library's dlsym by reading the symbol tables of the loaded libraries, for processes
/// in which there is no dlvsym to ask. It calls no function. Returns null if there is none.
Dlsym dlsym_from_symbol_tables();

} // namespace syclcache::level_zero::preload
