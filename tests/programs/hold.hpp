#pragma once

#include <chrono>
#include <cstdio>
#include <thread>

#include <unistd.h>

/// Waits for as long as the file exists, so that a test can act while the program is alive. It
/// first writes out what the program has printed. A null path is no file.
inline void hold_while_exists(const char* path) {
  std::fflush(stdout);
  while (path != nullptr && ::access(path, F_OK) == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}
