// Each feature here makes DPC++ reach the driver by another sequence of calls.
#include "harness.hpp"

#include <cassert>

namespace experimental = sycl::ext::oneapi::experimental;

constexpr sycl::specialization_id<std::uint32_t> addend(5);

struct Scale {
  std::uint8_t factor;
  std::uint64_t base;
};
constexpr sycl::specialization_id<Scale> scale(Scale{.factor = 1, .base = 100});

// Static, or DPC++ would put both into every image, and one of them may be in only one.
static experimental::device_global<std::uint32_t> in_any_image;
static experimental::device_global<std::uint32_t, decltype(experimental::properties(
                                                      experimental::device_image_scope))>
    in_one_image;

/// bfloat16 keeps 8 significant bits, so 1001 becomes 1000.
struct RoundToBfloat16 : Output {
  float value = 1001;

  void operator()(sycl::nd_item<1> item) const {
    const float rounded = sycl::ext::oneapi::bfloat16(value);
    out[index_of(item)] = index_of(item) + static_cast<std::uint32_t>(rounded);
  }
};

struct AddConstants : Output {
  void operator()(sycl::nd_item<1> item, sycl::kernel_handler handler) const {
    const Scale value = handler.get_specialization_constant<scale>();
    out[index_of(item)] = index_of(item) + handler.get_specialization_constant<addend>() +
                          static_cast<std::uint32_t>(value.factor * value.base);
  }
};

template <std::uint32_t value>
struct Add : Output {
  void operator()(sycl::nd_item<1> item) const { out[index_of(item)] = index_of(item) + value; }
};

struct AddGlobal : Output {
  void operator()(sycl::nd_item<1> item) const {
    out[index_of(item)] = index_of(item) + in_any_image.get();
  }
};

struct AddImageGlobal : Output {
  void operator()(sycl::nd_item<1> item) const {
    out[index_of(item)] = index_of(item) + in_one_image.get();
  }
};

struct AssertBelow : Output {
  std::uint32_t limit = 0;

  void operator()(sycl::nd_item<1> item) const {
    assert(index_of(item) < limit);
    out[index_of(item)] = index_of(item) + limit;
  }
};

namespace {

constexpr char usage[] = R"(usage: features [--build-only] FEATURE
  bfloat16                     result 1000
  constants [ADDEND [FACTOR]]  result ADDEND + 100 * FACTOR; the defaults are 5 and 1
  link                         result 11, then result 22
  global VALUE                 result VALUE, then result VALUE + 1
  image-global VALUE           the same, for a device_global with device_image_scope
  assert LIMIT                 result LIMIT, unless it is below 64 and the assertion fails)";

using enum sycl::bundle_state;

void constants(Harness& harness, const std::vector<std::uint32_t>& values) {
  auto bundle = harness.bundle_of<input, AddConstants>();
  if (!values.empty()) {
    bundle.set_specialization_constant<addend>(values[0]);
  }
  if (values.size() > 1) {
    bundle.set_specialization_constant<scale>(
        {.factor = static_cast<std::uint8_t>(values[1]), .base = 100});
  }
  harness.run(AddConstants(), harness.timed([&] { return sycl::build(bundle); }));
}

void compile_and_link(Harness& harness) {
  const auto linked = harness.timed([&] {
    return sycl::link({sycl::compile(harness.bundle_of<input, Add<11>>()),
                       sycl::compile(harness.bundle_of<input, Add<22>>())});
  });
  harness.run(Add<11>(), linked);
  harness.run(Add<22>(), linked);
}

template <typename Kernel>
void use_global(Harness& harness, auto& global, std::uint32_t first_value) {
  if (harness.build_only()) {
    harness.run(Kernel());
    return;
  }
  for (const std::uint32_t value : {first_value, first_value + 1}) {
    harness.queue().copy(&value, global).wait_and_throw();
    harness.run(Kernel());
    std::uint32_t read_back = 0;
    harness.queue().copy(global, &read_back).wait_and_throw();
    if (read_back != value) {
      throw std::runtime_error("the device_global lost its value");
    }
  }
}

void use_feature(Harness& harness, const std::vector<std::string>& arguments) {
  const std::string feature = arguments.empty() ? "" : arguments[0];
  std::vector<std::uint32_t> values;
  for (std::size_t index = 1; index < arguments.size(); ++index) {
    values.push_back(std::stoul(arguments[index]));
  }
  if (feature == "bfloat16") {
    harness.run(RoundToBfloat16());
  } else if (feature == "constants") {
    constants(harness, values);
  } else if (feature == "link") {
    compile_and_link(harness);
  } else if (feature == "global" && values.size() == 1) {
    use_global<AddGlobal>(harness, in_any_image, values[0]);
  } else if (feature == "image-global" && values.size() == 1) {
    use_global<AddImageGlobal>(harness, in_one_image, values[0]);
  } else if (feature == "assert" && values.size() == 1) {
    harness.run(AssertBelow{{}, values[0]});
  } else {
    throw std::runtime_error(usage);
  }
}

} // namespace

int main(int argc, char** argv) {
  return Harness::main(argc, argv, use_feature);
}
