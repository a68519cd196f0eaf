#pragma once

#include "intel/zebin.hpp"
#include "key/fields.hpp"

namespace syclcache::admin {

/// Adds the fields `target` and, if it is known, the architecture, for an entry of another
/// program's cache. A product family may be several targets, which are then joined by commas.
void add_target_fields(Fields& fields, ZebinTarget built_for);

} // namespace syclcache::admin
