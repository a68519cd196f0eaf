#pragma once

#include <string>

// This is the task of syclcache-driver-helper that stores an entry on behalf of a program, so that
// the program need not wait for the binary.
namespace syclcache {

/// Builds and stores what a program has handed over: see cache/write_back.hpp. The driver runs in
/// a child, so that its crash can be recorded. `helper` is the path of this program.
void write_back_for_program(const std::string& helper);

/// Does the task of build_in_helper(), for a program that is waiting.
void build_for_program(const std::string& helper);

} // namespace syclcache
