// Programs and kernels of the linked library, on real drivers, with and without the hooks.
#include "support/paths.hpp"
#include "support/sanitizers.hpp"
#include "system/library/fixture.hpp"

#include <set>

using namespace syclcache;
using namespace syclcache::test;

TEST_CASE("asking again for a program or a kernel gives the same object, for each context") {
  const Library library(each_way());
  const Stats added = library
                          .play(R"(
    pair = image pair.spv
    a = kernel first         => result 1
    b = kernel first         => result 1
    same a b                 => yes
    c = kernel second        => result 2
    same a c                 => no
    p = program pair         => kernels [first second]
    q = program pair
    same p q                 => yes
    d = kernel first in=p    => result 1
    same a d                 => yes
    memory                   => holds 1, evicted 0.
    kernel third             => unknown_kernel ... 'third'
    kernel third in=p        => unknown_kernel ... 'third'
    argument a 5             => invalid_argument ... argument 5
    context
    e = kernel first         => result 1
    same a e                 => no)")
                          .added;
  CHECK(added.builds == 1);
  CHECK(added.hits == 1);
}

TEST_CASE("threads that race for a kernel share one build, and take turns with its arguments") {
  const Library library(each_way());
  const Stats added = library
                          .play(R"(
    image seven.spv
    race compute   => result 7
    race compute   => result 7)")
                          .added;
  CHECK(added.builds == 1);
  CHECK(added.hits == 0);
}

TEST_CASE("a build that fails is tried once, and all who ask get its error") {
  const Library library(each_way());
  // The image denies that it imports anything, so it is the driver that finds out.
  library.cache.scratch.write("lie.prop", "[SYCL/imported symbols]\n");
  std::string script = "image caller.spv properties=lie.prop\n";
  for (const char* verb : {"race", "kernel", "kernel", "kernel", "kernel"}) {
    script += concat(verb, " call => build_failed ... add_some\n");
  }
  const Observation run = library.play(script);
  CHECK(run.added.builds == 1);

  std::set<std::string> errors;
  for (const std::string& line : split(run.result.output, "\n")) {
    if (line.starts_with("> build_failed")) {
      errors.insert(line);
    }
  }
  REQUIRE(errors.size() == 1);
  CHECK_THAT(*errors.begin(), !contains("[driver code 0]") && !contains("[log: ]"));
}

TEST_CASE("options, constants and links are never taken for the default build") {
  const Library library(each_way());
  const Stats cold = library.play_twice(R"(
    image = image constant.spv
    custom = program image options=OPTION
    special = program image constant=40
    objects = object
    linked = link objects
    a = kernel compute in=custom    => result 5
    b = kernel compute in=special   => result 40
    c = kernel compute in=linked    => result 5
    plain = kernel compute          => result 5
    same plain a                    => no
    same plain b                    => no
    same plain c                    => no
    again = program image options=OPTION
    same custom again               => yes
    unchanged = program image constant=5
    d = kernel compute in=unchanged
    same plain d                    => yes)");
  // On Level Zero, a link of one image is the very call that builds it.
  CHECK(cold.builds == (library.is_level_zero() ? 3 : 3 + library.builds_in_link(1)));
}

TEST_CASE("source is cached under its options and headers, apart from registered kernels") {
  const Library library(GENERATE(Way::IntelCpu, Way::GpuOpenCl, Way::Pocl));
  const Scratch& folder = library.cache.scratch;
  folder.write("add.cl",
               concat("#include \"value.h\"\n", "kernel void compute(global uint* out) {\n",
                      "  out[get_global_id(0)] = get_global_id(0) + VALUE + MORE;\n}\n"));
  folder.write("ten.h", "#define VALUE 10\n");
  folder.write("thirty.h", "#define VALUE 30\n");
  const std::string script = R"(
    copy ten.h value.h
    a = source add.cl options=-DMORE=1
    kernel compute in=a     => result 11
    kernel compute          => unknown_kernel
    image add.cl source=yes kernels=compute options=-DMORE=2
    kernel compute          => result 12
    b = source add.cl options=-DMORE=1
    same a b                => yes
    copy thirty.h value.h
    c = source add.cl options=-DMORE=1
    same a c                => no
    kernel compute in=c     => result 31
  )";
  CHECK(library.play_twice(script).builds == 3);
  const Stats failed = library.play("source add.cl => build_failed ... [log: ... MORE").added;
  CHECK(failed.builds == 1);
  CHECK(failed.stores == 0);
}

TEST_CASE("Level Zero builds source, as a program or as an image") {
  const Library library(Way::GpuLevelZero);
  library.cache.scratch.write("empty.cl", "kernel void compute(global uint* out) {}");
  const std::string steps = R"(
    source empty.cl
    text = image empty.cl source=yes kernels=compute
    kernel compute)";
  CHECK(library.play(steps).added.builds == 1);
  CHECK(library.play(steps).added.builds == 0);
}

TEST_CASE("an adopted program enters no cache") {
  const Library library(each_way());
  const Stats added = library
                          .play(R"(
    image seven.spv
    own = adopt seven.spv         => kernels [compute]
    a = kernel compute in=own     => result 7
    memory                        => holds 0,
    b = kernel compute            => result 7
    same a b                      => no
    drop own
    run a                         => result 7)")
                          .added;
  CHECK(added.builds == 1);
  CHECK(added.stores == 1);
  CHECK(added.hits == 0);
}

TEST_CASE("null, foreign and unbuilt handles are clear errors") {
  const Library library(each_way());
  const std::string only_opencl = R"(
    adopt seven.spv unbuilt=yes   => invalid_argument ... Build or link it first
    context
    adopt seven.spv into=0        => wrong_device ... another context)";
  library.play(R"(
    image seven.spv
    context null=yes              => invalid_argument ... context is null
    context devices=0,9           => wrong_device ... device 1 of the list
    kernel compute device=9       => wrong_device
    adopt                         => invalid_argument ... to adopt is null)" +
               (library.is_level_zero() ? "" : only_opencl));
}

TEST_CASE("require-hit makes a miss an error of its own") {
  Library library(each_gpu_api());
  library.play("image seven.spv\n kernel compute");
  library.cache.variables["SYCLCACHE_MODE"] = "require-hit";
  const Stats added = library
                          .play(R"(
    image seven.spv
    image pair.spv
    kernel compute   => result 7
    kernel first     => not_cached ... require-hit)")
                          .added;
  CHECK(added.builds == 0);
}

TEST_CASE("many variants stay under the memory limit, and what is in use stays") {
  const Library library(each_way());
  const int count = library.way == Way::IntelCpu ? 200 : 60;
  const std::string variants =
      concat("variants constant ", count, " touching=first => within the limit\n",
             "memory => holds 4, evicted ", count - 1, ".\n");
  // There is room for four. That of `k` was used longest ago, and that of `first` is all the time.
  const Observation run = library.play(R"(
    constant = image constant.spv
    image pair.spv
    held = program constant constant=1
    k = kernel compute in=held
    drop held
    program constant constant=2
    limit 4.9
    kernel first                => result 1
  )" + variants + R"(
    run k                       => result 1
    held = program constant constant=1
    l = kernel compute in=held
    same k l                    => yes
    evicted = program constant constant=100
    kernel compute in=evicted   => result 100)");
  CHECK(run.added.builds == count + 3);
  CHECK(run.added.hits == 1);

  // Only this driver holds enough to stand out: over 300 MiB if no program is released.
  // The sanitizers hold on to memory that was freed.
  if (library.way == Way::IntelCpu && !is_sanitized()) {
    const std::string& output = run.result.output;
    CHECK(std::stoi(output.substr(output.find("MiB:") + 4)) < 64);
  }
}

TEST_CASE("the library and the hooks hit each other's entries") {
  Library library(each_way());
  const Arguments client = library.is_level_zero() ? Arguments{test_program("level_zero/ze_linked"),
                                                               "--flags",
                                                               library.option(),
                                                               "--constant",
                                                               "1=40",
                                                               "constant.spv"}
                                                   : Arguments{test_program("opencl_client"),
                                                               "--build-only",
                                                               "--options",
                                                               library.option(),
                                                               "--constant",
                                                               "1",
                                                               "40",
                                                               "constant.spv"};
  const auto through_hook = [&] {
    const std::string built = observe(library.cache, library.stack(), client).verdict();
    library.under_hooks = true;
    const Observation link = library.play(R"(
      own = adopt caller.spv callee.spv
      kernel call in=own     => result 20)");
    return concat(built, ", ", link.verdict());
  };
  const auto through_library = [&] {
    library.under_hooks = false;
    return library
        .play(R"(
      constant = image constant.spv
      p = program constant options=OPTION constant=40
      kernel compute in=p    => result 40
      image caller.spv
      image callee.spv
      kernel call            => result 20)")
        .verdict();
  };

  CHECK(through_library() == "stored");
  CHECK(through_hook() == "hit, hit");
  expect_success(library.cache.cli("clear"));
  CHECK(through_hook() == "stored, stored");
  CHECK(through_library() == "hit");
  CHECK(std::ssize(library.cache.entries()) == 1 + library.builds_in_link(2));
}

TEST_CASE("a cancellation waits until the library has its kernel") {
  Library(each_way()).play_twice(R"(
    image seven.spv
    cancelled compute   => result 7)");
}

TEST_CASE("the driver's refusal of an option or an argument names it") {
  const Library library(Way::Pocl);
  library.cache.scratch.write(
      "k.cl",
      "kernel void compute(global uint* out) { out[get_global_id(0)] = get_global_id(0); }");
  library.play(R"(
    source k.cl options=-cl-no-such   => build_failed: the build, whose options '-cl-no-such'
    p = source k.cl
    k = kernel compute in=p
    argument k 5   => invalid_argument: setting argument 5 of the kernel 'compute')");
}

TEST_CASE("the layer notices a setting that only the library's build was made with") {
  Library library(Way::IntelCpu);
  library.under_hooks = true;
  library.cache.variables["SYCLCACHE_KEY_VARIABLES"] = "TUNING";
  const Observation run = library.play(R"(
    constant = image constant.spv
    set TUNING fast
    program constant
    unset TUNING
    adopt seven.spv)");
  CHECK(run.added.uncacheable == 2);
  CHECK(run.added.stores == 0);
}

TEST_CASE("the library notices a setting that was taken back before it got the context") {
  const Library library(Way::IntelCpu);
  const Observation run = library.play(R"(
    set CL_CONFIG_CPU_VECTORIZER_MODE 4
    unset CL_CONFIG_CPU_VECTORIZER_MODE
    context
    constant = image constant.spv
    program constant)");
  CHECK(run.added.uncacheable == 1);
  CHECK(run.added.stores == 0);
}

TEST_CASE(
    "what the library builds after changes that it could not follow serves no other program") {
  const Library library(Way::IntelCpu);
  const std::string build = "\ncontext\nconstant = image constant.spv\nprogram constant";
  const std::string changes =
      "set READY 1\nset CL_CONFIG_CPU_VECTORIZER_MODE 4\nunset CL_CONFIG_CPU_VECTORIZER_MODE";
  CHECK(library.play(changes + build).verdict() == "stored");
  CHECK(library.play(changes + build).verdict() == "hit");
  CHECK(library.play(build).verdict() == "stored");
}

TEST_CASE("under the hooks, the library's builds are cached once and the host's own still are") {
  Library library(each_way());
  library.under_hooks = true;
  const std::string script = R"(
    constant = image constant.spv
    p = program constant constant=40
    kernel compute in=p      => result 40
    image caller.spv
    image callee.spv
    race call                => result 20
    own = adopt seven.spv
    kernel compute in=own    => result 7)";

  const Stats cold = library.play(script).added;
  CHECK(cold.builds == 2 + library.builds_in_link(2));
  CHECK(cold.misses == cold.builds);
  CHECK(cold.stores == cold.builds);
  CHECK(cold.uncacheable == 0);
  const Observation warm = library.play(script);
  CHECK(warm.verdict() == "hit");
  CHECK(warm.added.hits == 3);
  CHECK(library.cache.litter().empty());
}

TEST_CASE("a link of source is not cached if a setting makes the compiler read other files") {
  Library library(Way::Pocl);
  const Scratch& folder = library.cache.scratch;
  folder.write("add.cl", "kernel void compute(global uint* out) {\n"
                         "  out[get_global_id(0)] = get_global_id(0) + VALUE;\n}\n");
  library.cache.variables["POCL_EXTRA_BUILD_FLAGS"] = "-I" + folder.path();
  const Stats added = library
                          .play(R"(
    image add.cl source=yes kernels=compute options=-DVALUE=3
    objects = object
    linked = link objects
    kernel compute in=linked    => result 3)")
                          .added;
  CHECK(added.stores == 0);
  CHECK(added.uncacheable > 0);
}

TEST_CASE("the library finds a hook that was installed under another name") {
  Library library(each_gpu_api());
  const char* hook = library.is_level_zero() ? "/libsyclcache-level-zero-preload.so"
                                             : "/libsyclcache-opencl-layer.so";
  const std::string worker = "libsyclcache-level-zero-worker.so";
  const Scratch& folder = library.cache.scratch;
  folder.write(worker, read_file(concat(paths::hook_dir, '/', worker)));
  library.cache.variables = {{library.is_level_zero() ? "LD_PRELOAD" : "OPENCL_LAYERS",
                              folder.write("hook.so", read_file(concat(paths::hook_dir, hook)))}};
  const Stats added = library
                          .play(R"(
    image seven.spv
    kernel compute
    adopt pair.spv)")
                          .added;
  CHECK(added.builds == 2);
  CHECK(added.stores == 2);
}
