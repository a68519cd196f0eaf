#include "admin/kernel_names.hpp"
#include "admin/prune_policy.hpp"
#include "support/catch.hpp"

namespace syclcache::admin {

TEST_CASE("Versions compare by their numbers") {
  CHECK(is_older_version("26.9.5", "26.10.1"));
  CHECK(is_older_version("3.1", "3.1.1"));
  CHECK_FALSE(is_older_version("26.27.039122", "26.27.39122"));
  CHECK_FALSE(is_older_version("10.0", "9.9"));
}

TEST_CASE("Of two builds of one driver version, the one that made an entry last is current") {
  const Maker before{"gpu", "1.0", "z"};
  const Maker after{"gpu", "1.0", "a"};
  const Maker elsewhere{"cpu", "0.5", "a"};
  const Makers makers = {{before, os::Time(os::Duration(1))},
                         {after, os::Time(os::Duration(2))},
                         {elsewhere, os::Time()}};
  CHECK(is_replaced(before, makers));
  CHECK_FALSE(is_replaced(after, makers));
  CHECK_FALSE(is_replaced(elsewhere, makers));
}

TEST_CASE("The compiler of a second driver in the process replaces nothing") {
  const auto maker_with = [](const char* compilers) {
    return maker_of({.key_fields = {{"driver", "1.0"}, {"compiler", compilers}}}).value();
  };
  const auto replaces = [&](const char* later, const char* earlier) {
    return is_replaced(maker_with(earlier), {{maker_with(earlier), os::Time(os::Duration(1))},
                                             {maker_with(later), os::Time(os::Duration(2))}});
  };
  CHECK_FALSE(replaces("aa+bb", "bb"));
  CHECK_FALSE(replaces("bb", "aa+bb"));
  CHECK(replaces("aa+cc", "aa+bb"));
  CHECK(replaces("cc", "bb"));
}

TEST_CASE("An entry for any driver has no maker that could be replaced") {
  CHECK_FALSE(maker_of({.key_fields = {{"target", "intel_gpu_pvc"}, {"driver", "any"}}}));
  CHECK(maker_of({.key_fields = {{"target", "intel_gpu_pvc"}, {"driver", "39122"}}}));
}

TEST_CASE("Kernel names are demangled, and shortened from the inside") {
  CHECK(demangle_kernel("f") == "f");
  CHECK(demangle_kernel("_Zjunk") == "_Zjunk");
  CHECK(demangle_kernel("_ZTSZ4mainE3Add") == "main::Add");
  CHECK(abbreviate_kernel("run()::K<vec<double, 16>>", 99) == "run()::K<vec<double, 16>>");
  CHECK(abbreviate_kernel("run()::K<vec<double, 16>>", 20) == "run()::K<vec<...>>");
  CHECK(abbreviate_kernel("run()::K<vec<double, 16>>", 5) == "run()::K<...>");
}

} // namespace syclcache::admin
