#pragma once

#include "key/key.hpp"
#include "os/clock.hpp"

#include <cstdint>
#include <string>

// Sound entries that look like those of SYCL programs on an Intel GPU, made without a compiler.
namespace syclcache::benchmark {

Key sample_key(std::uint64_t number);

/// Its binary has `binary_size` bytes, and packs to about a half.
std::string sample_entry(std::uint64_t number, std::uint64_t binary_size);

/// Gives an entry another time of last use.
void date_sample(const std::string& root, std::uint64_t number, os::Time last_used);

/// Makes a cache of the samples below `count`, last used at random in the month before yesterday.
/// Returns its size, as the limit counts it.
std::uint64_t fill_with_samples(const std::string& root, std::uint64_t count,
                                std::uint64_t binary_size);

} // namespace syclcache::benchmark
