#pragma once

#include "cache/write_back.hpp"
#include "worker/driver_process.hpp"

#include <string>

// These functions build what a program has handed over. See cache/write_back.hpp.
namespace syclcache {

/// Builds and stores an entry, once the program rests and the machine has a turn free. `place` is
/// the task's place in the write-back queue. Throws Interrupted.
void write_back_for_program(const HandOver& task, const os::File& place,
                            const DriverProcess& drivers);

/// Does the task of build_in_helper(), for a program that is waiting. `helper` is the path of this
/// program, and `message` is the encoded task.
void build_for_program(const std::string& helper, std::string_view message, const os::File& answer);

} // namespace syclcache
