// Hosts with different processors share caches, and the hash picks its code by the processor.
#include "os/text.hpp"
#include "support/catch.hpp"
#include "support/command.hpp"
#include "support/paths.hpp"

namespace syclcache::test {

#if defined(__x86_64__)
TEST_CASE("a processor without AVX computes the golden keys and checksums", "[emulated]") {
  const std::string emulator = "/usr/bin/qemu-x86_64";
  need_installed(emulator);
  const Scratch scratch;
  for (const char* layer : {"key", "store"}) {
    const std::string tests = concat(paths::build_dir, "/tests/unit_", layer);
    // These options choose the test cases of the file golden.cpp.
    const Arguments command = {emulator, "-cpu", "qemu64", tests, "-#", "[#golden]"};
    CHECK_THAT(run_ok(clean_command(scratch, command)).output, contains("All tests passed"));
  }
}
#endif

} // namespace syclcache::test
