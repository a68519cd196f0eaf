// The linked library builds large images in parts too.
#include "system/parts.hpp"
#include "system/library/fixture.hpp"

namespace syclcache::test {

TEST_CASE("the library compiles only the kernels that are fetched, with and without the hooks") {
  Library library(each_way());
  library.under_hooks = GENERATE(false, true);
  library.cache.scratch.write("plain.spv", read_file(test_program("parts/plain.spv")));
  const Stats cold = library.play_twice(R"(
    plain = image plain.spv
    a = kernel _ZTS3K22      => result 22
    b = kernel _ZTS3K22
    same a b                 => yes
    p = program plain        => kernels [ ... _ZTS3K33
    kernel _ZTS3K99 in=p     => unknown_kernel)");
  CHECK(cold.builds == 1);
  CHECK(parts_in(library.cache) == std::vector<std::string>{"3 of 24"});
}

TEST_CASE("the library links an image in parts, and reports a failure at the kernel") {
  const Library library(each_way());
  for (const std::string name : {"importing.spv", "library.spv", "broken.spv"}) {
    library.cache.scratch.write(name, read_file(test_program("parts/" + name)));
  }
  CHECK(library
            .play_twice(R"(
    image library.spv
    image importing.spv
    kernel _ZTS3K22   => result 22)")
            .builds == 1);
  library.play(R"(
    image broken.spv
    kernel _ZTS3K33   => build_failed)");
}

} // namespace syclcache::test
