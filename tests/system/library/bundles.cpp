// Kernel bundles and links of the linked library, on real drivers.
#include "system/library/fixture.hpp"

using namespace syclcache;
using namespace syclcache::test;

TEST_CASE("a bundle and a single kernel share one build, in one process or in two") {
  const Library library(each_way());
  const Stats first = library
                          .play(R"(
    image pair.spv
    image seven.spv
    raw = input kernels=first,second    => kernels [first second]
    built = build raw
    a = kernel first in=built           => result 1
    b = kernel first
    same a b                            => yes
    c = kernel compute                  => result 7
    ready = executable kernels=compute
    d = kernel compute in=ready
    same c d                            => yes)")
                          .added;
  CHECK(first.builds == 2);
  CHECK(first.hits == 0);

  const Stats later = library
                          .play(R"(
    image pair.spv
    image seven.spv
    kernel second                       => result 2
    all = executable                    => kernels [compute first second]
    kernel compute in=all               => result 7)")
                          .added;
  CHECK(later.builds == 0);
  CHECK(later.hits == 2);
}

TEST_CASE("a bundle's constants are set by id or by name, and leave other builds alone") {
  const Library library(each_way());
  library.cache.scratch.write(
      "named.prop",
      concat("[SYCL/specialization constants]\n",
             array_property("addend", bytes_of(std::array<std::uint32_t, 3>{1, 0, 4})), '\n'));
  const Stats cold = library.play_twice(R"(
    image constant.spv properties=named.prop
    raw = input
    constant raw 1 40
    by_id = build raw
    a = kernel compute in=by_id     => result 40
    kernel compute                  => result 5
    constant raw addend 41
    by_name = build raw
    kernel compute in=by_name       => result 41
    constant raw addend 40
    again = build raw
    b = kernel compute in=again
    same a b                        => yes
    constant raw 2 1                => invalid_argument ... constant 2
    constant by_id 1 1              => wrong_state)");
  CHECK(cold.builds == 3);
}

TEST_CASE("imports are resolved from the other registered images") {
  const Library library(each_way());
  const Stats cold = library.play_twice(R"(
    image caller.spv
    kernel call                  => build_failed ... imports add_some ... Register
    callee = image callee.spv    => kernels []
    a = kernel call              => result 20
    raw = input
    objects = compile raw
    linked = link objects        => kernels [call]
    b = kernel call in=linked
    same a b                     => yes
    library = input images=callee
    constant library 1 33
    special = compile library
    both = link objects special
    kernel call in=both          => result 33
    kernel call                  => result 20)");
  CHECK(cold.builds == 2 * library.builds_in_link(2));
  // The two links share the compile of the caller.
  CHECK(cold.stores == (library.way == Way::IntelCpu ? 5 : 2));
}

TEST_CASE("the options of a compile and of a link each make a program of their own") {
  const Library library(each_way());
  const std::string link_option =
      library.is_level_zero() ? "-ze-opt-large-register-file" : "-cl-fast-relaxed-math";
  const Stats cold = library.play_twice(concat(R"(
    image caller.spv
    image callee.spv
    raw = input
    objects = compile raw options=OPTION
    one = link objects
    other = link objects options=)",
                                               link_option, R"(
    a = kernel call in=one      => result 20
    b = kernel call in=other    => result 20
    c = kernel call             => result 20
    same a b                    => no
    same a c                    => no)"));
  CHECK(cold.builds == 3 * library.builds_in_link(2));
}

TEST_CASE("a constant of one image in a link never reaches another") {
  const Library library(each_way());
  library.play(R"(
    image caller.spv
    image callee.spv
    image constant.spv
    raw = input
    constant raw 1 40
    objects = compile raw
  )" + std::string(library.is_level_zero()
                       ? "link objects => build_failed ... specialization constant 1"
                       : R"(
    linked = link objects
    kernel compute in=linked    => result 40
    kernel call in=linked       => result 20)"));
}

TEST_CASE("source is compiled once for all the links that take it") {
  const Library library(GENERATE(Way::IntelCpu, Way::GpuOpenCl, Way::Pocl));
  const Scratch& folder = library.cache.scratch;
  folder.write("caller.cl", "uint add_some(uint value);\nkernel void call(global uint* out) {\n"
                            "  out[get_global_id(0)] = add_some(get_global_id(0));\n}\n");
  folder.write("callee.cl", "uint add_some(uint value) { return value + SOME; }\n"
                            "kernel void idle(global uint* out) {}\n");
  const Stats cold = library.play_twice(R"(
    image caller.cl source=yes kernels=call
    image callee.cl source=yes kernels=idle
    caller = object kernels=call
    callee = input kernels=idle
    three = compile callee options=-DSOME=3
    four = compile callee options=-DSOME=4
    a = link caller three
    b = link caller four
    kernel call in=a    => result 3
    kernel call in=b    => result 4)");
  CHECK(cold.builds == 5);
  CHECK(cold.stores == 5);
}

TEST_CASE("a link on a GPU allows uneven work-groups after a hit too") {
  const Library library(Way::GpuOpenCl);
  library.cache.scratch.write("idle.cl", "kernel void idle(global uint* out) {}\n");
  for (const int builds : {2, 0}) {
    CHECK(library
              .play(R"(
    image idle.cl source=yes kernels=idle options=-cl-std=CL2.0
    objects = object
    linked = link objects
    idle = kernel idle in=linked
    uneven idle    => status 0)")
              .added.builds == builds);
  }
}

TEST_CASE("bundles are joined without building, and say what is wrong with a request") {
  const Library library(each_way());
  const Stats added = library
                          .play(R"(
    image pair.spv
    image seven.spv
    left = executable kernels=first
    right = executable kernels=compute
    both = join left right left      => kernels [compute first]
    kernel first in=both             => result 1
    kernel compute in=both           => result 7
    kernel compute in=left           => unknown_kernel ... the bundle has no kernel 'compute'
    input kernels=third              => unknown_kernel ... 'third'
    raw = input
    kernel first in=raw              => wrong_state ... executable
    link raw                         => wrong_state ... object
    build both                       => wrong_state ... input
    join raw both                    => wrong_state
    kernel first in=both device=9    => wrong_device
    context
    kernel first in=both             => wrong_device ... context
    other = input
    join raw other                   => wrong_device ... one context)")
                          .added;
  CHECK(added.builds == 2);
  CHECK(added.hits == 0);
}

TEST_CASE("equal GPUs share one build, and a bundle serves only its own devices") {
  Library library(each_gpu_api());
  library.cache.variables["CreateMultipleRootDevices"] = "2";
  const Stats added = library
                          .play(R"(
    pair = image pair.spv
    second = executable devices=1
    a = kernel first in=second device=1    => result 1
    kernel first in=second device=0        => wrong_device ... not made for device 0
    both = executable
    b = kernel first in=both device=0      => result 1
    c = kernel first device=1
    same a b                               => no
    same a c                               => yes
    p = program pair device=1              => kernels [first second]
    join second both                       => wrong_device ... same devices)")
                          .added;
  CHECK(added.builds == 1);
  CHECK(added.hits == 1);
  // It was built for the second device, about whose kernels the OpenCL driver says nothing.
  const Json entry = library.cache.json("show", {library.cache.entries().at(0).key});
  CHECK(entry["kernels"].items().size() == 2);
}
