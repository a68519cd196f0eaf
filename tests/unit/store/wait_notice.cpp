// What a process says while it waits for another's build.
#include "store/lease.hpp"
#include "support/catch.hpp"
#include "support/terminal.hpp"
#include "unit/forked.hpp"
#include "unit/scripted_builder.hpp"

#include <thread>

#include <termios.h>

namespace syclcache::test {

TEST_CASE("a long wait is told once, and only to a terminal that wants it", "[fork]") {
  using namespace std::chrono_literals;
  enum Situation : char {
    Foreground,
    Background,
    BackgroundWithTostop,
    Suspended,
    File,
    Short,
    OwnThread
  };
  const Situation situation =
      GENERATE(Foreground, Background, BackgroundWithTostop, Suspended, File, Short, OwnThread);
  CAPTURE(static_cast<int>(situation));
  const Scratch scratch;
  const Tree tree = Tree::open_or_create(scratch / "root");
  const Digest key = key_number(0).digest();
  PseudoTerminal terminal;
  const std::string file = scratch.write("errors", "");

  const auto wait_twice = [&] {
    for (int count = 0; count < 2; ++count) {
      Lease::acquire(tree, key, {20ms, 1h, situation == Short ? os::Duration(1h) : 0s});
    }
  };
  Forked session([&] {
    ::setsid();
    const int descriptor = ::open((situation == File ? file : terminal.path()).c_str(), O_RDWR);
    ::dup2(descriptor, STDERR_FILENO);
    if (termios modes{};
        situation == BackgroundWithTostop && ::tcgetattr(descriptor, &modes) == 0) {
      modes.c_lflag |= TOSTOP;
      ::tcsetattr(descriptor, TCSANOW, &modes);
    } else if (situation == Suspended) {
      ::tcflow(descriptor, TCOOFF);
    }
    const auto lease = Lease::acquire(tree, key, {1h, 1h});
    if (situation == OwnThread) {
      std::thread(wait_twice).join();
      return;
    }
    Forked job([&] {
      if (situation == Background || situation == BackgroundWithTostop) {
        ::setpgid(0, 0);
      }
      // A thread of its own has not inherited the count of the leases that it holds.
      std::thread(wait_twice).join();
    });
    if (job.wait_until_stopped() || job.wait() != 0) {
      ::_exit(1);
    }
  });
  CHECK(session.wait() == 0);
  const bool is_told = situation == Foreground || situation == Background;
  CHECK(terminal.shown() ==
        (is_told
             ? "syclcache: waiting for another process that is building the same device code\r\n"
             : ""));
  CHECK(read_file(file).empty());
}

} // namespace syclcache::test
