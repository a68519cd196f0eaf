#pragma once

#include "support/command.hpp"

// Command lines and input for the programs in tests/programs.
namespace syclcache::test {

/// opencl_client with these arguments.
Arguments client(Arguments arguments);

/// many_kernels, the DPC++ program, running that many of its 100 kernels.
Arguments many_kernels(int count);

/// The example program. Its one build takes long enough for a test to interfere with it.
Arguments slow_program();

/// Writes a kernel for which the client prints result_line(value), and returns its path. Its
/// binary holds `ballast` bytes that do not compress.
std::string write_kernel(const Scratch& scratch, int value, std::size_t ballast = 0);

/// The same for a kernel that takes the compiler longer, in proportion to `weight`.
std::string write_slow_kernel(const Scratch& scratch, int value, int weight);

std::string result_line(int value);

} // namespace syclcache::test
