// Programs in memory and bundles, over a backend that can be slow, fail and run out of memory on
// demand. tests/system/library_*.cpp has the same on real drivers.
#include "library/bundle.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "support/catch.hpp"
#include "support/command.hpp"
#include "support/files.hpp"
#include "unit/forked.hpp"

#include <latch>
#include <set>
#include <thread>

namespace syclcache::test {
namespace {

constexpr std::uint64_t program_size = 100'000;

class FakeBackend final : public Backend {
public:
  std::atomic<int> builds = 0;
  std::atomic<int> alive = 0;
  /// The driver is out of memory while this many programs are alive.
  std::atomic<int> capacity = INT32_MAX;
  std::function<void(const BuildRequest&)> while_building = [](const BuildRequest&) {};

  Api api() const override { return Api::OpenCl; }
  const std::vector<void*>& devices() const override { return devices_; }
  const DeviceCapabilities& capabilities(std::size_t) const override { return capabilities_; }

  std::unique_ptr<DriverProgram> make(const BuildRequest& request, std::size_t, const std::string&,
                                      const OnMiss& /*on_miss*/) override {
    ++builds;
    check_memory(0);
    while_building(request);
    return std::make_unique<Program>(*this, request.image ? request.image->bytes() : "linked");
  }

  std::unique_ptr<DriverProgram> load(const BuildRequest&, std::size_t) override { return nullptr; }

  std::unique_ptr<DriverProgram> adopt(void*, std::size_t) override {
    return std::make_unique<Program>(*this, "adopted");
  }

private:
  struct Kernel final : DriverKernel {
    void* handle() const override { return nullptr; }
    void set_argument(std::uint32_t, std::size_t, const void*) override {}
  };

  /// Its log is its source, so that a test can tell which code it got.
  struct Program final : DriverProgram {
    Program(FakeBackend& owner, std::string_view code) : backend(owner), source(code) {
      ++backend.alive;
    }
    ~Program() override { --backend.alive; }
    void* handle() const override { return nullptr; }
    const std::string& log() const override { return source; }
    std::uint64_t size() const override { return program_size; }
    std::vector<std::string> kernel_names() const override { return {}; }
    std::unique_ptr<DriverKernel> create_kernel(const std::string&) const override {
      backend.check_memory(1);
      return std::make_unique<Kernel>();
    }
    FakeBackend& backend;
    std::string source;
  };

  void check_memory(int own) const {
    if (alive - own >= capacity) {
      throw error(errc::out_of_memory, "out of memory");
    }
  }

  std::vector<void*> devices_ = {&builds, &alive};
  DeviceCapabilities capabilities_{.name = "a fake", .is_gpu = true, .builds_source = true};
};

struct Runtime {
  std::shared_ptr<ImageRegistry> registry = std::make_shared<ImageRegistry>();
  std::shared_ptr<FakeBackend> backend = std::make_shared<FakeBackend>();
  std::shared_ptr<DeviceContext> context = std::make_shared<DeviceContext>(registry, backend, 0);

  ImagePointer add(const std::string& source, std::vector<std::string> kernels) const {
    ImagePointer image = make_device_image({.bytes = source,
                                            .format = image_format::source,
                                            .kernels = std::move(kernels),
                                            .label = source});
    registry->add(image);
    return image;
  }

  ProgramPointer variant(int number) const {
    return context->get_or_build(request_for_source("k", concat("-DN=", number)), 0);
  }

  Bundle bundle(bundle_state state, const std::vector<std::string>& kernels = {},
                std::vector<std::size_t> devices = {0}) const {
    return bundle_of_kernels({context, state, std::move(devices)}, kernels);
  }
};

std::optional<errc> failure_of(const std::function<void()>& call) {
  try {
    call();
    return std::nullopt;
  } catch (const error& failure) {
    return failure.code();
  }
}

void in_16_threads(const std::function<void(int)>& work) {
  std::latch start(16);
  std::vector<std::jthread> threads(16);
  for (int number = 0; number < 16; ++number) {
    threads[number] = std::jthread([&, number] {
      start.arrive_and_wait();
      work(number);
    });
  }
}

void take_a_while() {
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

} // namespace

TEST_CASE_METHOD(Runtime, "threads that race share one program and one kernel") {
  add("one", {"a", "b"});
  backend->while_building = [](const BuildRequest&) { take_a_while(); };
  std::vector<KernelPointer> kernels(16);
  in_16_threads(
      [&](int number) { kernels[number] = context->kernel(number % 2 == 0 ? "a" : "b", 0); });
  CHECK(backend->builds == 1);
  CHECK(std::set(kernels.begin(), kernels.end()).size() == 2);
  CHECK(context->kernel("a", 1) != kernels[0]);
}

TEST_CASE_METHOD(Runtime, "a child that is forked during a build makes the program itself",
                 "[fork]") {
  add("one", {"a"});
  std::latch building(1);
  std::latch forked(1);
  backend->while_building = [&, parent = ::getpid()](const BuildRequest&) {
    if (::getpid() == parent) {
      building.count_down();
      forked.wait();
    }
  };
  {
    const std::jthread maker([&] { context->kernel("a", 0); });
    building.wait();
    const std::jthread waiter([&] { context->kernel("a", 0); });
    take_a_while();
    Forked child([&] {
      ::alarm(patience.count());
      context->kernel("a", 0);
      context.reset();
    });
    forked.count_down();
    CHECK(child.wait() == 0);
  }
  CHECK(backend->builds == 1);
}

TEST_CASE_METHOD(Runtime, "a child that is forked at any moment can use all that is in memory",
                 "[fork]") {
  add("one", {"a"});
  context->programs().set_limit(4 * program_size);
  const auto use = [&](int number) {
    const std::string name = concat('k', number);
    const ImagePointer image = add(name, {name});
    context->kernel(name, 0);
    const KernelPointer kernel = context->kernel("a", 0);
    const std::lock_guard lock(kernel->argument_mutex);
    variant(number % 8)->kernel("k");
    registry->remove(image);
  };
  const auto keep_using = [&](const std::stop_token& stop, int first) {
    for (int number = first; !stop.stop_requested(); number += 2) {
      use(number);
    }
  };
  const std::jthread threads[] = {std::jthread(keep_using, 0), std::jthread(keep_using, 1)};
  for (int round = 0; round < 200; ++round) {
    Forked child([&] {
      ::alarm(patience.count());
      use(-1);
    });
    REQUIRE(child.wait() == 0);
  }
}

TEST_CASE_METHOD(Runtime, "a slow build that fails is tried once, and all get its error") {
  add("broken", {"a"});
  backend->while_building = [](const BuildRequest&) {
    take_a_while();
    throw error(errc::build_failed, "it failed", -11, "line 3");
  };
  std::atomic<int> equal_errors = 0;
  const auto ask = [&](int) {
    try {
      context->kernel("a", 0);
    } catch (const error& failure) {
      equal_errors += failure.driver_code() == -11 && failure.build_log() == "line 3" ? 1 : 0;
    }
  };
  in_16_threads(ask);
  ask(0);
  CHECK(equal_errors == 17);
  CHECK(backend->builds == 1);
}

TEST_CASE_METHOD(Runtime, "an exception of another kind is neither shared nor remembered") {
  backend->while_building = [this](const BuildRequest&) {
    if (backend->builds == 1) {
      take_a_while();
      throw std::bad_alloc();
    }
  };
  std::atomic<int> failures = 0;
  in_16_threads([&](int) {
    try {
      variant(0);
    } catch (const std::bad_alloc&) {
      ++failures;
    }
  });
  CHECK(failures == 1);
  CHECK(backend->builds == 2);
}

TEST_CASE_METHOD(Runtime, "10,000 variants stay under the limit, and what is in use stays") {
  constexpr std::uint64_t limit = 20 * program_size;
  context->programs().set_limit(limit);
  add("held", {"held"});
  add("favourite", {"favourite"});
  const KernelPointer held = context->kernel("held", 0);
  for (int number = 0; number < 10'000; ++number) {
    context->kernel("favourite", 0);
    variant(number);
    if (context->programs().use().bytes > limit || backend->alive > 20) {
      FAIL("over the limit at variant " << number);
    }
  }
  CHECK(context->kernel("held", 0) == held);
  variant(9999);
  CHECK(backend->builds == 10'002);
  variant(0);
  CHECK(backend->builds == 10'003);
}

TEST_CASE_METHOD(Runtime, "remembered failures count towards the limit") {
  context->programs().set_limit(program_size);
  backend->while_building = [](const BuildRequest&) {
    throw error(errc::build_failed, "", 0, std::string(10'000, 'x'));
  };
  for (int number = 0; number < 100; ++number) {
    CHECK(failure_of([&] { variant(number); }) == errc::build_failed);
  }
  CHECK(context->programs().use().bytes <= program_size);
}

TEST_CASE_METHOD(Runtime, "a driver that is out of memory gets room and one more try") {
  backend->capacity = 3;
  const ProgramPointer held = variant(0);
  variant(1);
  variant(2);
  const ProgramPointer second = variant(3);
  CHECK(backend->builds == 5);
  CHECK(backend->alive == 2);

  variant(4);
  backend->capacity = 2;
  CHECK(held->kernel("k") != nullptr);
  CHECK(backend->alive == 2);

  CHECK(failure_of([&] { variant(5); }) == errc::out_of_memory);
  CHECK(backend->builds == 8);
  backend->capacity = 3;
  CHECK(variant(5) != nullptr);
}

TEST_CASE_METHOD(Runtime, "16 threads get kernels while images come and go and are evicted") {
  context->programs().set_limit(4 * program_size);
  for (int number = 0; number < 8; ++number) {
    add(concat("steady ", number), {concat('s', number)});
  }
  std::atomic<int> wrong = 0;
  in_16_threads([&](int thread) {
    for (int round = 0; round < 200; ++round) {
      const std::string steady = concat('s', (thread + round) % 8);
      const KernelPointer kernel = context->kernel(steady, round % 2);
      const std::lock_guard lock(kernel->argument_mutex);
      wrong += kernel->name != steady ? 1 : 0;

      const std::string own = concat("own ", thread);
      const std::string source = concat(own, " round ", round);
      const ImagePointer image = add(source, {own});
      const KernelPointer fresh = context->kernel(own, 0);
      const Bundle built = build_bundle(bundle(bundle_state::input, {own}), "");
      wrong += built.members.at(0).program->driver().log() != source ? 1 : 0;
      wrong += fresh->name != own ? 1 : 0;
      registry->remove(image);
    }
  });
  CHECK(wrong == 0);
}

TEST_CASE_METHOD(Runtime, "images with a kernel of one name each give their own code") {
  const ImagePointer first = add("first", {"k"});
  const ImagePointer copy = add("first", {"k"});
  const KernelPointer from_first = context->kernel("k", 0);
  const ImagePointer second = add("second", {"k"});
  CHECK(failure_of([&] { context->kernel("k", 0); }) == errc::ambiguous_kernel);
  CHECK(context->build({first}, 0)->kernel("k") == from_first);

  const Bundle made_earlier = bundle_of_images({context, bundle_state::input, {0}}, {first});
  registry->remove(first);
  registry->remove(copy);
  CHECK(context->kernel("k", 0) == context->build({second}, 0)->kernel("k"));
  CHECK(kernel_of(build_bundle(made_earlier, ""), "k", nullptr) == from_first);
  registry->remove(second);
  CHECK(failure_of([&] { context->kernel("k", 0); }) == errc::unknown_kernel);
}

TEST_CASE_METHOD(Runtime, "source whose header changes during its build is not kept") {
  const Scratch scratch;
  scratch.write("a.h", "old");
  const auto get = [&] {
    return context->get_or_build(request_for_source("#include <a.h>", "-I" + scratch.path()), 0);
  };
  backend->while_building = [&](const BuildRequest&) { scratch.write("a.h", "new"); };
  const ProgramPointer mixed = get();
  backend->while_building = [](const BuildRequest&) {};
  scratch.write("a.h", "old");
  CHECK(get() != mixed);
  CHECK(get() == get());
  CHECK(backend->builds == 2);

  const auto untracked = [&] {
    return context->get_or_build(request_for_source("__TIME__", ""), 0);
  };
  CHECK(untracked() != untracked());
}

TEST_CASE_METHOD(Runtime, "a failure that a half-saved header may have caused is not remembered") {
  const Scratch scratch;
  scratch.write("a.h", "whole");
  const auto get = [&] {
    return context->get_or_build(request_for_source("#include <a.h>", "-I" + scratch.path()), 0);
  };
  backend->while_building = [&](const BuildRequest&) {
    scratch.write("a.h", "who");
    throw error(errc::build_failed, "it failed");
  };
  CHECK_THROWS_AS(get(), error);
  backend->while_building = [](const BuildRequest&) {};
  scratch.write("a.h", "whole");
  CHECK(get() != nullptr);
}

TEST_CASE_METHOD(Runtime, "options with a NUL are refused, since a driver would drop the rest") {
  const std::string options("-DA\0-DB", 7);
  add("one", {"a"});
  const Bundle object = bundle(bundle_state::object);
  const Bundle* objects[] = {&object};
  const int builds = backend->builds;
  CHECK(failure_of([&] { request_for_source("k", options); }) == errc::invalid_argument);
  CHECK(failure_of([&] { build_bundle(bundle(bundle_state::input), options); }) ==
        errc::invalid_argument);
  CHECK(failure_of([&] { link_bundles(objects, options); }) == errc::invalid_argument);
  CHECK(backend->builds == builds);
}

TEST_CASE("SPIR-V whose constants cannot be read is refused when it is registered") {
  // A header, and an OpTypeInt without its width.
  const std::uint32_t words[] = {0x07230203, 0x10000, 0, 2, 0, 2 << 16 | 21, 1};
  const std::string_view spirv(reinterpret_cast<const char*>(words), sizeof words);
  CHECK_NOTHROW(make_device_image({.bytes = spirv.substr(0, 20)}));
  CHECK_THROWS_AS(make_device_image({.bytes = spirv}), FormatError);
}

TEST_CASE_METHOD(Runtime, "bundles refuse what does not fit") {
  using enum bundle_state;
  add("one", {"a", "b"});
  const Bundle built = bundle(executable, {"a"});
  const Bundle other_device = bundle(executable, {"b"}, {1});
  const Bundle with_options = build_bundle(bundle(input, {"a"}), "-DX");
  Runtime elsewhere;
  elsewhere.add("one", {"a"});
  const Bundle foreign = elsewhere.bundle(executable);
  const auto join_with = [&](const Bundle& other) {
    return failure_of([&] { join_bundles(std::vector{&built, &other}); });
  };

  CHECK(failure_of([&] { kernel_of(built, "b", nullptr); }) == errc::unknown_kernel);
  CHECK(failure_of([&] { kernel_of(built, "a", backend->devices()[1]); }) == errc::wrong_device);
  CHECK(failure_of([&] { kernel_of(built, "a", &built); }) == errc::wrong_device);
  CHECK(failure_of([&] { kernel_of(bundle(input), "a", nullptr); }) == errc::wrong_state);
  CHECK(failure_of([&] { build_bundle(built, ""); }) == errc::wrong_state);
  CHECK(failure_of([&] { link_bundles(std::vector{&built}, ""); }) == errc::wrong_state);
  CHECK(failure_of([&] { with_constant(bundle(input), 1, "1234"); }) == errc::invalid_argument);
  CHECK(join_with(bundle(input)) == errc::wrong_state);
  CHECK(join_with(other_device) == errc::wrong_device);
  CHECK(join_with(foreign) == errc::wrong_device);
  CHECK(join_with(with_options) == errc::ambiguous_kernel);
  CHECK(join_with(bundle(executable)) == std::nullopt);
}

} // namespace syclcache::test
