#pragma once

#include <cstdio>
#include <fstream>
#include <functional>
#include <iterator>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

// What the two programs share. Each takes steps of the form VERB or VERB=VALUE, and prints what the
// driver answers. Nothing that it prints may depend on whether the image was built in parts.

using Steps = std::map<std::string, std::function<void(const std::string& value)>>;

inline constexpr int first_kernel = 10;
inline constexpr int kernel_count = 24;

inline std::string kernel_name(const std::string& number) {
  return "_ZTS3K" + number;
}

inline std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw std::runtime_error("cannot read " + path);
  }
  return {std::istreambuf_iterator<char>(file), {}};
}

/// Calls `work` with each number below `count`, each on a thread of its own.
inline void on_threads(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    threads.emplace_back(work, index);
  }
}

inline void play(const Steps& steps, std::span<char*> arguments) {
  for (const std::string argument : arguments) {
    const std::size_t equals = argument.find('=');
    std::printf("%s:", argument.c_str());
    steps.at(argument.substr(0, equals))(equals != std::string::npos ? argument.substr(equals + 1)
                                                                     : "");
    std::printf("\n");
  }
}
