#pragma once

#include "driver.hpp"

#include <string>

/// Passes braced lists to each function that takes a list. Returns "done", or the calls that had a
/// wrong result. The driver must have two devices. The registry must have only `pair`, with the
/// kernels `first` and `second`, and `single`, with the kernel `compute`.
std::string try_braced_lists(const syclcache::registry& images, const Driver& driver,
                             const syclcache::image& pair, const syclcache::image& single);
