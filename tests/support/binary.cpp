#include "support/binary.hpp"

#include "os/text.hpp"
#include "support/command.hpp"

#include <stdexcept>

namespace syclcache::test {
namespace {

std::vector<std::string> lines_from(const std::string& tool, Arguments arguments) {
  need_installed(tool);
  arguments.insert(arguments.begin(), tool);
  return split(run_ok({.arguments = arguments}).output, "\n");
}

} // namespace

Names exported_by(const std::string& file) {
  const auto names =
      lines_from("/usr/bin/nm", {"--dynamic", "--defined-only", "--format=just-symbols", file});
  return {names.begin(), names.end()};
}

Names needed_beyond_libc(const std::string& file) {
  Names needed;
  for (const std::string& line : lines_from("/usr/bin/readelf", {"--dynamic", file})) {
    if (line.find("(NEEDED)") != std::string::npos) {
      needed.insert(split(line, "[]").at(1));
    }
  }
  if (needed.erase("libc.so.6") == 0) {
    throw std::runtime_error("readelf does not list libc for " + file);
  }
  for (const char* part : {"ld-linux-x86-64.so.2", "libdl.so.2", "libm.so.6", "libpthread.so.0"}) {
    needed.erase(part);
  }
  return needed;
}

} // namespace syclcache::test
