// tests/golden/v1 is a cache as format version 1 writes it. Every later release must hit on it.
#include "core.hpp"
#include "support/catch.hpp"
#include "support/paths.hpp"

namespace syclcache::test {
namespace {

/// Has every kind of field.
BuildRequest golden_request() {
  const BuildRequest source{
      .operation = Operation::Compile,
      .image = Image::owning(ImageFormat::Source, "#include \"a.h\"\n"),
      .options = " -I /opt/app   -DNAME=\"a  b\"",
      .keyed_options = "-I$I0 -DNAME=\"a  b\"",
      .headers = {{"$I0/a.h", Image::owning(ImageFormat::Source, "int f(void);\n")}}};
  const BuildRequest spirv{.operation = Operation::Compile,
                           .image = Image::owning(ImageFormat::Spirv, std::string(3000, '\x07')),
                           .constants = {{7, std::string("\x2a\0\0\0", 4)}, {2, "\x01"}}};
  return {
      .operation = Operation::Link, .options = "-cl-fast-relaxed-math", .inputs = {source, spirv}};
}

DeviceProfile golden_device() {
  return {.identity = {.api = Api::LevelZero,
                       .vendor = "Intel(R) Corporation",
                       .name = "Intel(R) Data Center GPU Max 1550",
                       .id = "0x0bd5",
                       .architecture = "12.60.7",
                       .features = "f00d",
                       .driver_version = "1.15.39122",
                       .driver_library = "aaaa",
                       .compiler = "bbbb",
                       .settings = {{"IGC_ForceOCLSIMDWidth", "16"}},
                       .target = "intel_gpu_pvc"}};
}

std::string copy_of_golden_cache(const Scratch& scratch) {
  const std::string golden = concat(paths::source_dir, "/tests/golden/v1");
  for (const std::string& file : files_under(golden)) {
    scratch.write("root/v1/" + file, read_file(concat(golden, '/', file)));
  }
  return scratch / "root";
}

} // namespace

TEST_CASE("a cache of format version 1 still answers, for a device and precompiled") {
  const Scratch scratch;
  Cache cache(settings_for(copy_of_golden_cache(scratch)));
  ScriptedBuilder builder;
  CHECK(cache.get_or_build(golden_request(), golden_device(), builder).outcome == Outcome::Hit);
  CHECK(builder.program == "built on the device");
  CHECK(cache.get_or_build(request_number(0), golden_device(), builder).outcome == Outcome::Hit);
  CHECK(builder.program == "precompiled");
}

TEST_CASE("a cache of format version 1 still gives its details, inputs and counters") {
  const Scratch scratch;
  const std::string root = copy_of_golden_cache(scratch);
  const Key key = make_key(golden_request(), golden_device().identity);
  const auto file = os::File::open(entry_path(root, key.digest()), os::Links::Refuse);
  REQUIRE(file);
  const std::uint64_t size = file->status().size;
  CHECK_NOTHROW(verify_entry(*file, size, key.digest()));

  const EntrySummary summary = read_entry_summary(*file, size, key.digest());
  CHECK(summary.details.kernels == std::vector<std::string>{"k"});
  CHECK(summary.details.log == "a warning");
  CHECK(value_of(summary.key_fields, "input.1.constant.7") == "bytes 2a000000");

  const BuildRequest recorded =
      parse_recorded_request(read_recorded_inputs(*file, size, key.digest()));
  CHECK(make_key(recorded, golden_device().identity).digest() == key.digest());
  CHECK(recorded.inputs.at(0).options == golden_request().inputs.at(0).options);

  CHECK(counters_of(root)[Counter::Stores] == 2);
  CHECK(counters_of(root)[Counter::Misses] == 1);
}

} // namespace syclcache::test
