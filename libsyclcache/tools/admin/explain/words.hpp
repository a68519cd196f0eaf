#pragma once

#include "admin/explain/differences.hpp"

namespace syclcache::admin {

/// Gives the differences from an entry their words. `earlier` is the miss that made the entry, or
/// null.
void put_into_words(std::span<Difference> differences, const Miss& miss, const EntrySummary& entry,
                    const Miss* earlier);

} // namespace syclcache::admin
