#include "launch/transfer_program.hpp"

#include "launch/hooks.hpp"
#include "os/process.hpp"

#include <system_error>

namespace syclcache::cli {
namespace {

std::vector<std::string> kept_arguments;

} // namespace

std::string transfer_program() {
  return hook_folder() + "syclcache-transfer";
}

void keep_arguments(std::vector<std::string> arguments) {
  kept_arguments = std::move(arguments);
}

void hand_over() {
  kept_arguments.insert(kept_arguments.begin(), transfer_program());
  try {
    os::replace_process(kept_arguments, os::current_environment());
  } catch (const std::system_error& error) {
    throw std::runtime_error(concat(error.what(), ". Install syclcache again."));
  }
}

} // namespace syclcache::cli
