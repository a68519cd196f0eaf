#pragma once

#include "os/file.hpp"
#include "os/system_calls.hpp"

#include <cstdlib>

#include <fcntl.h>
#include <unistd.h>

namespace syclcache::test {

/// A pseudo-terminal, seen from the side of its screen.
class PseudoTerminal {
public:
  PseudoTerminal()
      : screen_(::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC), "a terminal") {
    if (screen_.descriptor() < 0 || ::unlockpt(screen_.descriptor()) != 0) {
      os::throw_errno("open", screen_.path());
    }
  }

  /// Programs open it under this name.
  std::string path() const { return ::ptsname(screen_.descriptor()); }

  /// Returns all that has been written to it so far.
  const std::string& shown() {
    char bytes[256];
    for (ssize_t count = 0; (count = ::read(screen_.descriptor(), bytes, sizeof bytes)) > 0;) {
      shown_.append(bytes, count);
    }
    return shown_;
  }

private:
  os::File screen_;
  std::string shown_;
};

} // namespace syclcache::test
