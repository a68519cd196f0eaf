#pragma once

#include <cstdint>
#include <string>
#include <vector>

struct Input {
  std::string bytes;
  std::string flags;
  std::vector<std::uint32_t> constant_ids;
  std::vector<std::uint32_t> constant_values;
};

struct Options {
  std::vector<Input> inputs;
  bool native = false;
  bool source = false;
  bool unterminated = false;
  bool static_link = false;
  bool dynamic_link = false;
  bool unknown_extension = false;
  bool all_devices = false;
  bool no_log = false;
  bool timed = false;
  std::string base_flags;
  std::string kernel;
  std::string global;
  std::string function;
  std::string save;
  std::string set_before;
  std::string set_after;
  std::string enter;
};

/// Throws std::runtime_error with the usage.
Options parse_options(int argc, char** argv);
