#pragma once

#include "report.hpp"

#include <functional>
#include <map>

namespace transcript {

/// By name. Each goes through the life of some programs and prints all that it sees.
std::map<std::string, std::function<void(World&)>> scenarios();

} // namespace transcript
