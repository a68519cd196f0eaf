#include "os/text.hpp"
#include "support/catch.hpp"
#include "support/observation.hpp"
#include "support/paths.hpp"

namespace syclcache::test {

TEST_CASE("a second user of hashcat, PyOpenCL or oneDNN builds nothing", "[real]") {
  // These skip the test where the drivers or the programs are missing.
  Stack::intel_cpu();
  Stack::sid_gpu("dg2");
  for (const char* path :
       {"/usr/bin/hashcat", "/usr/lib/python3/dist-packages/pyopencl", "/usr/include/dnnl.hpp"}) {
    need_installed(path);
  }
  const Scratch scratch;
  const os::ProcessResult result =
      run(clean_command(scratch, {concat(paths::source_dir, "/scripts/benchmark-programs"),
                                  "--built", paths::build_dir, "--quick"}));
  CAPTURE(result);
  CHECK(result.status == 0);
  CHECK_THAT(result.output,
             contains("| hashcat |") && contains("| PyOpenCL |") && contains("| oneDNN |"));
}

TEST_CASE("hashcat builds again after an edit of one of its headers", "[long]") {
  const std::string kernels = "/usr/share/hashcat/OpenCL";
  need_installed(kernels);
  const Cache cache;
  const std::string header =
      cache.scratch.write("edited.cl", read_file(kernels + "/inc_hash_md5.cl"));
  const Stack stack = Stack::intel_cpu().with({"--ro-bind", header, kernels + "/inc_hash_md5.cl"});
  const auto builds_of_new_user = [&] {
    const Scratch user;
    os::Command command = cache.run_command(stack, {"hashcat", "--quiet", "-D1", "-m0", "-a0",
                                                    "5d41402abc4b2a76b9719d911017c592",
                                                    user.write("words", "hello\n")});
    command.environment["XDG_CACHE_HOME"] = command.environment["XDG_DATA_HOME"] = user.path();
    const Observation seen = observe(cache, command);
    CHECK_THAT(seen.result.output, contains(":hello"));
    return seen.added.builds;
  };
  CHECK(builds_of_new_user() > 0);
  CHECK(builds_of_new_user() == 0);
  write_file(header, read_file(header) + "// edited\n");
  CHECK(builds_of_new_user() > 0);
}

} // namespace syclcache::test
