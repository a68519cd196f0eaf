#pragma once

#include "key/key.hpp"

#include <cstdint>
#include <string>

// Sound entries that look like those of SYCL programs on an Intel GPU, made without a compiler.
namespace syclcache::benchmark {

Key sample_key(std::uint64_t number);

/// Its binary has `binary_size` bytes, and packs to about a half.
std::string sample_entry(std::uint64_t number, std::uint64_t binary_size);

/// Makes a cache of the samples below `count`, last used at random in the month before yesterday.
/// It adds those that are missing. Returns its size, as the limit counts it.
std::uint64_t fill_with_samples(const std::string& root, std::uint64_t count,
                                std::uint64_t binary_size);

/// Waits until the files are on the disk, so that their writing disturbs no measurement.
void write_back(const std::string& root);

} // namespace syclcache::benchmark
