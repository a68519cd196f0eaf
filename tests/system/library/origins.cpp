// The library says which image it has chosen and where code came from, and takes braced lists.
#include "system/library/fixture.hpp"
#include "system/ocloc.hpp"

namespace syclcache::test {
namespace {

/// Plays the script cold, where FETCHED stands for a build, and warm, where it stands for the disk.
void play_cold_and_warm(const Library& library, const std::string& script, std::int64_t builds) {
  for (const std::string origin : {"build", "disk"}) {
    std::string text = script;
    for (std::size_t at = 0; (at = text.find("FETCHED")) != std::string::npos;) {
      text.replace(at, 7, origin);
    }
    CHECK(library.play(text).added.builds == (origin == "build" ? builds : 0));
  }
}

} // namespace

TEST_CASE("each handle says whether its code came from a build, the disk or memory") {
  const Library library(each_gpu_api());
  play_cold_and_warm(library, R"(
    pair = image pair.spv
    image caller.spv
    image callee.spv
    a = kernel first
    b = kernel first
    c = kernel second
    same a b       => yes
    origin a       => FETCHED
    origin b       => memory
    origin c       => memory
    p = program pair
    origin p       => memory
    q = program pair options=OPTION
    origin q       => FETCHED
    k = kernel first in=q
    origin k       => FETCHED
    objects = object kernels=first,call
    linked = link objects
    again = link objects
    k = kernel call in=linked
    origin k       => FETCHED
    k = kernel call in=again
    origin k       => memory
    own = adopt seven.spv
    origin own     => adopted)",
                     3);
}

TEST_CASE("a handle with an origin keeps its program in memory, and no longer than it is held") {
  const Library library(Way::GpuLevelZero);
  library.play(R"(
    image seven.spv
    a = kernel compute
    limit 0.1
    memory         => holds 1, evicted 0.
    drop a
    limit 0.1
    memory         => holds 0, evicted 1.
    a = kernel compute
    origin a       => disk)");
}

TEST_CASE("a kernel of a deferred program has the origin of its part") {
  const Library library(each_gpu_api());
  library.cache.scratch.write("plain.spv", read_file(test_program("parts/plain.spv")));
  play_cold_and_warm(library, R"(
    plain = image plain.spv
    p = program plain
    origin p       => deferred
    a = kernel _ZTS3K22 in=p
    origin a       => FETCHED
    a = kernel _ZTS3K22 in=p
    origin a       => memory
    a = kernel _ZTS3K22
    origin a       => memory)",
                     1);
}

TEST_CASE("contexts and bundles say which image they have chosen") {
  const Library library(Way::GpuLevelZero);
  const Cache other;
  const Json made = other.json(
      "precompile", {"--ocloc", sid_ocloc(), "--target", "pvc", "--api", "level_zero", "--output",
                     library.cache.scratch / "out", test_program("add_seven.spv")});
  library.cache.scratch.write("seven.bin",
                              read_file(made["entries"].items().at(0)["output"].text()));
  CHECK(library
            .play(R"(
    portable = image seven.spv
    found = chosen compute
    same found portable   => yes
    native = image seven.bin
    found = chosen compute
    same found native     => yes
    same found portable   => no
    k = kernel compute
    origin k              => native_image
    in = input
    found = chosen compute in=in
    same found portable   => yes
    built = build in
    found = chosen compute in=built
    same found native     => yes
    chosen absent         => unknown_kernel
    chosen absent in=in   => unknown_kernel)")
            .added.builds == 0);
}

TEST_CASE("every list of the C++ interface can be given in braces") {
  Library library(each_gpu_api());
  library.cache.variables["CreateMultipleRootDevices"] = "2";
  library.play(R"(
    pair = image pair.spv
    single = image seven.spv
    braces pair single    => done)");
}

} // namespace syclcache::test
