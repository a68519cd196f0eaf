#pragma once

#include "../hold.hpp"

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <iterator>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <pthread.h>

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

inline void play_step(const Steps& steps, const std::string& step) {
  const std::size_t equals = step.find('=');
  std::printf("%s:", step.c_str());
  steps.at(step.substr(0, equals))(equals != std::string::npos ? step.substr(equals + 1) : "");
  std::printf("\n");
}

inline void on_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_t thread{};
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{64} << 10);
  const auto start = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  if (pthread_create(&thread, &attributes, start, &work) == 0) {
    pthread_join(thread, nullptr);
  }
  pthread_attr_destroy(&attributes);
}

/// Plays the steps, and adds four verbs that are alike for both programs:
///   hold=FILE           waits for as long as the file exists
///   setenv=NAME         sets a variable to 1
///   small-stack=STEP    plays a step on a thread that has 64 KiB of stack
///   at-exit=STEP        plays a step from an exit handler, and ends the program without clean-up
inline void play(Steps steps, std::span<char*> arguments) {
  static std::function<void()> last_step;
  steps["hold"] = [](const std::string& path) { hold_while_exists(path.c_str()); };
  steps["setenv"] = [](const std::string& name) { setenv(name.c_str(), "1", 1); };
  steps["small-stack"] = [&steps](const std::string& step) {
    on_small_stack([&] { play_step(steps, step); });
  };
  steps["at-exit"] = [&steps](const std::string& step) {
    last_step = [&steps, step] { play_step(steps, step); };
    std::atexit([] { last_step(); });
  };
  for (const std::string argument : arguments) {
    play_step(steps, argument);
  }
  if (last_step) {
    std::exit(0);
  }
}
