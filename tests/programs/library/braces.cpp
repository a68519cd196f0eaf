#include "braces.hpp"

// It declares another link().
#include <unistd.h>

using namespace syclcache;

namespace {

using Names = std::vector<std::string>;
using Devices = std::vector<device>;

bool has(const kernel_bundle& bundle, const Names& kernels, const Devices& devices) {
  return bundle.kernel_names() == kernels && bundle.devices() == devices;
}

bool is_refused(const std::function<void()>& call) {
  try {
    call();
    return false;
  } catch (const error& failure) {
    return failure.code() == errc::invalid_argument;
  }
}

} // namespace

#define EXPECT(...) wrong += (__VA_ARGS__) ? "" : #__VA_ARGS__ "; "

std::string try_braced_lists(const registry& images, const Driver& driver, const image& pair,
                             const image& single) {
  std::string wrong;
  const Devices both = driver.devices();
  const device one = both.at(0);
  const device two = both.at(1);
  const std::vector<context> contexts = driver.open_with_braces(images);
  EXPECT(contexts[0].devices() == Devices{two});
  EXPECT(contexts[1].devices() == both);

  const context& owner = contexts[1];
  const auto state = bundle_state::object;
  const Names all = {"compute", "first", "second"};
  const Names of_pair = {"first", "second"};
  const std::string_view view = "second";
  EXPECT(has(kernel_bundle(owner, state, {}), all, both));
  EXPECT(has(kernel_bundle(owner, state, {}, {}), all, both));
  EXPECT(has(kernel_bundle(owner, state, {}, {two}), all, {two}));
  EXPECT(has(kernel_bundle(owner, state, {"first"}), {"first"}, both));
  EXPECT(has(kernel_bundle(owner, state, {"first", "second"}), of_pair, both));
  EXPECT(has(kernel_bundle(owner, state, {{"first", "second"}}), of_pair, both));
  EXPECT(has(kernel_bundle(owner, state, {of_pair[0], view}, {two, one}), of_pair, {two, one}));
  EXPECT(has(kernel_bundle(owner, state, {"first"}, Devices{two}), {"first"}, {two}));
  EXPECT(has(kernel_bundle(owner, state, of_pair, {two}), of_pair, {two}));
  EXPECT(has(kernel_bundle(owner, state, {all.data(), 1}, {&two, 1}), {"compute"}, {two}));

  const std::vector<image> just_pair = {pair};
  EXPECT(has(kernel_bundle::from_images(owner, state, {}), {}, both));
  EXPECT(has(kernel_bundle::from_images(owner, state, {pair}), of_pair, both));
  EXPECT(has(kernel_bundle::from_images(owner, state, {pair, single}, {two}), all, {two}));
  EXPECT(has(kernel_bundle::from_images(owner, state, just_pair, {two}), of_pair, {two}));

  const kernel_bundle left(owner, state, {"compute"}, {one});
  const kernel_bundle right(owner, state, {"first", "second"}, {one});
  EXPECT(has(join({left}), {"compute"}, {one}));
  EXPECT(has(join({left, right}), all, {one}));
  EXPECT(has(link({left}), {"compute"}, {one}));
  EXPECT(has(link({left, right}, ""), all, {one}));
  EXPECT(is_refused([] { join({}); }));
  EXPECT(is_refused([] { link({}); }));

  // Each form of a key must find what the first has stored.
  const key_part parts[] = {{"a", "b"}, {"c", "second"}};
  const auto other = [] { return std::string("another key"); };
  get_or_build(std::span(parts, 1), [] { return "one"; });
  get_or_build(parts, [] { return "two"; });
  EXPECT(get_or_build({{"a", "b"}}, other) == "one");
  EXPECT(get_or_build({{{"a", "b"}}}, other) == "one");
  EXPECT(get_or_build({{.name = "a", .value = {"bb", 1}}}, other) == "one");
  EXPECT(get_or_build({parts[0]}, other) == "one");
  EXPECT(get_or_build({{"a", "b"}, {"c", view}}, other) == "two");
  EXPECT(get_or_build({{{"a", "b"}, {"c", "second"}}}, other) == "two");
  EXPECT(get_or_build({parts[0], {"c", of_pair[1]}}, other) == "two");
  EXPECT(is_refused([&other] { get_or_build({}, other); }));
  return wrong.empty() ? "done" : wrong;
}
