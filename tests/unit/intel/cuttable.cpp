#include "intel/cuttable.hpp"
#include "key/key.hpp"
#include "support/catch.hpp"
#include "unit/spirv_modules.hpp"

namespace syclcache::test {

using namespace spirv;

namespace {

BuildRequest request_of(const std::string& spirv, Operation operation = Operation::Build) {
  return {.operation = operation, .image = Image::owning(ImageFormat::Spirv, spirv)};
}

BuildRequest link_of(const std::string& one, const std::string& other) {
  return {.operation = Operation::Link,
          .inputs = {request_of(one, Operation::Compile), request_of(other, Operation::Compile)}};
}

std::string why_whole(const BuildRequest& request, const DeviceCapabilities& device = {}) {
  const auto verdict = CuttableRequest::examine(request, [&device] { return device; });
  CHECK((verdict.cuttable == nullptr) != verdict.why_whole.empty());
  return verdict.why_whole;
}

/// Returns a module that imports or exports a function, and has enough other content for its ids.
std::string with_symbol(std::uint32_t count, std::string_view name, std::uint32_t linkage) {
  return kernels(count,
                 {with_text({Decorate, 9, Linkage}, name, {linkage}),
                  with_text({Name, 9}, std::string(400, 'f'))},
                 {{Function, 1, 9, 0, 1}, {FunctionEnd}});
}

} // namespace

TEST_CASE("only a large DPC++ image that stands alone is cut") {
  CHECK(why_whole(request_of(kernels(16))).empty());
  CHECK(why_whole(request_of(kernels(15))) == "it is small");
  CHECK(why_whole(request_of(kernels(16, {with_text({EntryPoint, KernelModel, 9}, "saxpy")},
                                     {{Function, 1, 9, 0, 1}, {FunctionEnd}}))) ==
        "it was not made by DPC++");
  CHECK(why_whole(request_of(with_symbol(16, "helper", Export))) ==
        "it exports the function helper");
  CHECK(why_whole(request_of(with_symbol(16, "helper", Import))) == "it imports helper");
  CHECK(why_whole(request_of(with_symbol(16, "__devicelib_sinf", Import))) ==
        "it imports __devicelib_sinf");
  CHECK(why_whole(request_of(with_symbol(16, "llvm.fshl.i32", Import))).empty());

  BuildRequest debugged = request_of(kernels(16));
  debugged.options = "-cl-opt-disable -g";
  CHECK(why_whole(debugged) == "it is built with the option -g");
}

TEST_CASE("an image is not cut for a device on which the whole would fail") {
  const BuildRequest doubles = request_of(kernels(16, {{Capability, Float64}}));
  CHECK_THAT(why_whole(doubles), contains("double precision"));
  CHECK(why_whole(doubles, {.has_fp64 = true}).empty());

  const BuildRequest narrow = request_of(kernels(16, {{ExecutionMode, 100, SubgroupSize, 8}}));
  CHECK_THAT(why_whole(narrow, {.sub_group_sizes = {16, 32}}), contains("sub-groups"));
  CHECK(why_whole(narrow, {.sub_group_sizes = {8}}).empty());
}

TEST_CASE("a link is cut only if its other inputs are plain libraries") {
  const std::string importer = with_symbol(16, "helper", Import);
  CHECK(why_whole(link_of(with_symbol(0, "helper", Export), importer)).empty());
  CHECK(why_whole(link_of(importer, with_symbol(0, "other", Export))) == "it imports helper");
  CHECK(why_whole(link_of(kernels(16), with_symbol(0, "helper", Import))) == "it imports helper");
  CHECK(why_whole(link_of(importer, with_symbol(1, "helper", Export))) ==
        "it links several images that have kernels");
}

TEST_CASE("a part's key names the image and the range, and its record keeps that key") {
  const auto request = CuttableRequest::examine(request_of(kernels(16)), {}).cuttable;
  const auto key_of = [](const BuildRequest& part) {
    return make_key(part, DeviceIdentity()).encoded();
  };
  const BuildRequest part = request->request_to_build({4, 8}, {{5, 7}});
  CHECK(find_field(key_of(part), key_field::part) == "5-8 of 16");
  CHECK(find_field(key_of(part), key_field::image) == request->whole().image->description());
  CHECK(key_of(part) == key_of(request->request_to_find({4, 8})));
  CHECK(key_of(part) != key_of(request->request_to_find({4, 6})));

  const BuildRequest recorded = parse_recorded_request(record_request(part));
  CHECK(key_of(recorded) == key_of(part));
  CHECK(recorded.image->bytes() == part.image->bytes());
}

} // namespace syclcache::test
