#pragma once

#include "report.hpp"

#include <functional>
#include <map>

namespace transcript {

/// By name. Each goes through the life of some programs and prints all that it sees.
using Scenarios = std::map<std::string, std::function<void(World&)>>;

Scenarios scenarios();

/// Those in which a program is given to the compiler a second time, or a call fails.
Scenarios second_tries();

/// Those that show what a launch accepts, and which code and variables it meets.
Scenarios launches();

} // namespace transcript
