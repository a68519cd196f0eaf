#include "os/library.hpp"
#include "os/log.hpp"
#include "os/process.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

#include <csignal>
#include <filesystem>

#include <unistd.h>

namespace syclcache::test {

using namespace std::chrono_literals;

TEST_CASE("text for a terminal keeps its letters and loses its control characters") {
  CHECK(printable("größe 日本") == "größe 日本");
  CHECK(printable("a\x1b[2J\n\x7f") == "a\\x1b[2J\\x0a\\x7f");
  CHECK(printable("\xc2\x9b \xff \xc0\xaf \xe6") == "\\xc2\\x9b \\xff \\xc0\\xaf \\xe6");
}

TEST_CASE("a file is read whole or not at all") {
  const Scratch scratch;
  const std::string path = scratch.write("file", "12345");
  CHECK(os::read_file(path, 5) == "12345");
  CHECK_THROWS_WITH(os::read_file(path, 4), contains("more than 4 bytes"));
  CHECK_FALSE(os::read_file(scratch / "absent", 5));
  CHECK_THROWS_WITH(os::read_file(scratch.path(), 5), contains("directory"));
  CHECK_THAT(*os::read_file("/proc/self/status", 1 << 20), contains("Pid:"));
}

TEST_CASE("a child's status, output and end are reported") {
  const auto shell = [](const char* script, os::Duration timeout) {
    return os::ChildProcess({{"/bin/sh", "-c", script}, {{"A", "$b c"}}, "/"}).wait(timeout);
  };
  const os::ProcessResult result = shell("echo \"$A\"; pwd >&2; exit 3", 1min);
  CHECK(result.status == 3);
  CHECK(result.output == "$b c\n");
  CHECK(result.errors == "/\n");
  CHECK(shell("kill -TERM $$", 1min).signal == SIGTERM);
  CHECK(shell("while :; do :; done", 50ms).timed_out);
  CHECK_THROWS_WITH(os::ChildProcess(os::Command{{"/absent"}}).wait(),
                    contains("cannot run /absent"));
}

TEST_CASE("a library is the same loaded and on disk, and has another id than its neighbour") {
  const auto libc = os::library_named("libc.so");
  const auto loader = os::library_named("ld-linux");
  REQUIRE((libc && loader));
  const os::Library on_disk = os::read_library(libc->path);
  CHECK(on_disk.build_id == libc->build_id);
  CHECK(on_disk.name == "libc.so.6");
  CHECK(on_disk.needed == libc->needed);
  CHECK(libc->needed == std::vector{loader->name});
  CHECK(libc->build_id != loader->build_id);
  CHECK(libc->contains(reinterpret_cast<void*>(&::getppid)));
  CHECK_FALSE(loader->contains(reinterpret_cast<void*>(&::getppid)));
  CHECK(std::filesystem::equivalent(os::MemoryMap().file_of(*libc), libc->path));
}

TEST_CASE("the log keeps to its level, its file and one line a message") {
  const Scratch scratch;
  log::configure(log::Level::Info, scratch / "log");
  errno = EDOM;
  log::debug("hidden");
  log::warning("two\nlines ", 2);
  CHECK(errno == EDOM);
  log::configure(log::Level::Off, "");
  const std::string text = read_file(scratch / "log");
  CHECK(text.ends_with("warning: two\\x0alines 2\n"));
  CHECK_THAT(text, !contains("hidden"));
}

} // namespace syclcache::test
