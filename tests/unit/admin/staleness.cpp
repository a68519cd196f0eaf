#include "admin/kernel_names.hpp"
#include "admin/prune.hpp"
#include "os/text.hpp"
#include "support/catch.hpp"

namespace syclcache::admin {
namespace {

using std::chrono::days;

struct Made {
  std::string driver = "1.0";
  int days_ago = 0;
  std::string kernel = "k";
  std::string device = "GPU";
  std::string compiler;
  bool has_record = true;
  Fields more;
};

/// Returns the positions of those that are stale, as digits.
std::string stale_among(const std::vector<Made>& entries, const StaleRule& rule = {}) {
  const os::Time now = os::now();
  DriverUse use;
  for (std::uint8_t index = 0; const Made& made : entries) {
    Fields fields = made.more;
    fields.insert(fields.end(), {{"image", made.kernel},
                                 {"api", "opencl"},
                                 {"device.name", made.device},
                                 {"driver", made.driver},
                                 {"compiler", made.compiler}});
    DescribedEntry entry{
        .file = {.last_used = now - days(made.days_ago)},
        .summary = {{.key_fields = fields, .inputs_size = made.has_record ? 9U : 0U}}};
    entry.file.key.bytes[0] = index++;
    use.add(entry);
  }
  std::string positions;
  for (const Digest& key : use.stale_keys(rule, now)) {
    positions += concat(int{key.bytes[0]});
  }
  return positions;
}

} // namespace

TEST_CASE("A driver is stale once another has been used on its device 30 days after it") {
  CHECK(stale_among({{"1.0", 31}, {"2.0", 0}}) == "0");
  CHECK(stale_among({{"1.0", 29}, {"2.0", 0}}).empty());
  CHECK(stale_among({{"1.0", 1}, {"2.0", 0}}, {.after = {}}) == "0");
  // After a rollback, the higher version is the one that goes.
  CHECK(stale_among({{"1.0", 0}, {"2.0", 31}}) == "1");
  // One entry in use keeps all of its driver's.
  CHECK(stale_among({{"1.0", 90}, {"1.0", 2, "other"}, {"2.0", 0}}).empty());
  // Nobody has worked at all.
  CHECK(stale_among({{"1.0", 91}, {"2.0", 90}}).empty());
  CHECK(stale_among({{"1.0", 90}, {"2.0", 0, "k", "CPU"}}).empty());
  CHECK(stale_among({{"1.0", 1}, {"2.0", -90}}).empty());
  CHECK(stale_among({{"any", 90}, {"39122", 0}}).empty());
}

TEST_CASE("A driver that is in use on another device, or through another API, is not stale") {
  const Made old{"26.27.039122", 90};
  const Made next{"27.01.040000", 0};
  CHECK(stale_among({old, next}) == "0");
  CHECK(stale_among({old, next, {"1.14.39122", 0, "k", "other GPU"}}).empty());
}

TEST_CASE("Drivers that call one device by two names replace each other") {
  const Fields id = {{"device.id", "0x0bd5"}};
  CHECK(stale_among({{.driver = "1.0", .days_ago = 90, .device = "Graphics", .more = id},
                     {.driver = "2.0", .device = "GPU Max", .more = id}}) == "0");
}

TEST_CASE("Another compiler makes another driver, but not a second one in the same process") {
  const auto replaces = [](const char* later, const char* earlier) {
    return stale_among({{.days_ago = 90, .compiler = earlier}, {.compiler = later}}) == "0";
  };
  CHECK_FALSE(replaces("aa+bb", "bb"));
  CHECK_FALSE(replaces("bb", "aa+bb"));
  CHECK(replaces("aa+cc", "aa+bb"));
  CHECK(replaces("cc", "bb"));
}

TEST_CASE("An entry is replaced only by the same build for its device, with a record") {
  const auto replaced = [](const Made& rebuilt) {
    return stale_among({{"1.0", 90}, {"2.0", 0, "other"}, rebuilt}, {.only_replaced = true});
  };
  CHECK(replaced({"2.0"}) == "0");
  CHECK(replaced({.driver = "2.0", .kernel = "third"}).empty());
  CHECK(replaced({.driver = "2.0", .device = "CPU"}).empty());
  CHECK(replaced({.driver = "2.0", .has_record = false}).empty());
  CHECK(replaced({.driver = "2.0", .more = {{"setting.IGC_X", "1"}}}).empty());
  // Two stale entries do not replace each other.
  CHECK(replaced({"0.9", 80}).empty());
}

TEST_CASE("Kernel names are demangled, and shortened from the inside") {
  CHECK(demangle_kernel("f") == "f");
  CHECK(demangle_kernel("_Zjunk") == "_Zjunk");
  CHECK(demangle_kernel("_ZTSZ4mainE3Add") == "main::Add");
  CHECK(abbreviate_kernel("run()::K<vec<double, 16>>", 99) == "run()::K<vec<double, 16>>");
  CHECK(abbreviate_kernel("run()::K<vec<double, 16>>", 20) == "run()::K<vec<...>>");
  CHECK(abbreviate_kernel("run()::K<vec<double, 16>>", 5) == "run()::K<...>");
  CHECK(abbreviate_kernel("sycl::_V1::detail::__pf_kernel_wrapper<K<int> >", 20) == "K<int>");
  const std::string rounded = "sycl::_V1::detail::RoundedRangeKernel<sycl::_V1::item<1, true>, 1, ";
  CHECK(abbreviate_kernel(rounded + "K<int> >", 20) == "K<int>");
  CHECK(abbreviate_kernel("sycl::_V1::detail::RoundedRangeKernel<>", 38).ends_with("Kernel<...>"));
  CHECK(abbreviate_kernel("fill(int)::{lambda(handler&)#1}::operator()(handler&) const::K", 20) ==
        "fill()::K");
}

} // namespace syclcache::admin
