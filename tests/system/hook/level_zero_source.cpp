// OpenCL C through Level Zero, in the format that oneDNN and OpenVINO use.
#include "system/hook/level_zero.hpp"

namespace syclcache::test {

TEST_CASE("OpenCL C on Level Zero is cached, and follows its headers") {
  const Stack stack = Stack::sid_gpu("pvc");
  const Cache cache;
  const Scratch& scratch = cache.scratch;
  const Arguments program = ze_client(
      {"--source", "--flags", "-I " + scratch.folder("headers"),
       scratch.write("k.cl", "#include \"name.h\"\n#warning mind\nkernel void NAME() {}\n")});
  scratch.write("headers/name.h", "#define NAME first\n");
  CHECK(observe(cache, stack, program).verdict() == "stored");
  const Observation warm = observe(cache, stack, program);
  CHECK(warm.verdict() == "hit");
  CHECK_THAT(warm.result.output, contains("kernel first:") && contains("mind"));

  scratch.write("headers/name.h", "#define NAME second\n");
  const Observation edited = observe(cache, stack, program);
  CHECK(edited.verdict() == "stored");
  CHECK_THAT(edited.result.output, contains("kernel second:"));
}

TEST_CASE("OpenCL C on Level Zero whose size counts no NUL loses its last byte, as it does alone") {
  const Stack stack = Stack::sid_gpu("pvc");
  const Cache cache;
  const std::string text = "kernel void compute() {}";
  check_cached(cache, stack,
               ze_client({"--unterminated", cache.scratch.write("a.cl", text + '\n')}));
  const std::string file = cache.scratch.write("b.cl", text);
  CHECK(observe(cache, stack, ze_client({"--source", file})).verdict() == "hit");
  const Arguments cut_short = ze_client({"--unterminated", file});
  CHECK_FALSE(run_bare(stack, cut_short).succeeded());
  CHECK_FALSE(run(cache.run_command(stack, cut_short)).succeeded());
}

TEST_CASE("a record of OpenCL C on Level Zero is built again by the driver") {
  const Cache recorded;
  const Cache cache;
  const Arguments program =
      ze_client({"--unterminated", "--flags", "-DA=1",
                 recorded.scratch.write("k.cl", "kernel void k(global int* o) { *o = A; }\n")});
  recorded.run_ok(Stack::sid_gpu("pvc"), program);
  const Stack stack = Stack::sid_gpu("dg2");
  run_ok(stack.wrap(cache.command("precompile", {"--target", "native", "--api", "level_zero",
                                                 "--from-cache", "--source-dir", recorded.root})));
  CHECK(observe(cache, stack, program).verdict() == "hit");
}

} // namespace syclcache::test
