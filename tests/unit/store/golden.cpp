// tests/golden/v1 is a cache as format version 1 writes it. Every later release must hit on it,
// and write what the earlier ones can read.
#include "unit/golden.hpp"
#include "cache/candidate.hpp"
#include "os/bytes.hpp"
#include "os/compression.hpp"
#include "store/entry.hpp"
#include "store/eviction.hpp"
#include "support/catch.hpp"
#include "support/paths.hpp"
#include "unit/scripted_builder.hpp"

namespace syclcache::test {
namespace {

/// Returns a request that has every kind of field.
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

TEST_CASE("a cache of format version 1 is still read, but its entries of source are not served") {
  const Scratch scratch;
  const std::string root = copy_of_golden_cache(scratch);
  const auto binary_under = [&root](const Key& key) {
    return std::string(
        Store(root, StoreAccess::ReadOnly).find(without_revision(key), false).value().binary);
  };
  CHECK(binary_under(make_key(golden_request(), golden_device().identity)) ==
        "built on the device");
  CHECK(binary_under(precompiled_candidates(request_number(0), golden_device()).at(0).key) ==
        "precompiled");

  Cache cache(settings_for(root));
  for (const BuildRequest& request : {golden_request(), request_number(0)}) {
    ScriptedBuilder builder;
    CHECK(cache.get_or_build(request, golden_device(), builder).outcome == Outcome::Built);
  }
  CHECK(entries_of(root).size() == 4);
}

TEST_CASE("a cache of format version 1 still gives its details, inputs and counters") {
  const Scratch scratch;
  const std::string root = copy_of_golden_cache(scratch);
  const Key key = without_revision(make_key(golden_request(), golden_device().identity));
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
  CHECK(without_revision(make_key(recorded, golden_device().identity)).digest() == key.digest());
  CHECK(recorded.inputs.at(0).options == golden_request().inputs.at(0).options);

  CHECK(counters_of(root)[Counter::Stores] == 2);
  CHECK(counters_of(root)[Counter::Misses] == 1);
}

TEST_CASE("an entry is still written byte for byte as in format version 1") {
  const EntryDetails details{.created = os::Time(os::Duration(1'700'000'000'123'456'789)),
                             .build_time = std::chrono::milliseconds(4500),
                             .kernels = {"first", "second"},
                             .log = "a warning\n",
                             .program = "solver",
                             .compiler = "bbbb",
                             .replaces_refused = true,
                             .answers = std::string("a\0b", 3)};
  const Key key = without_revision(make_key(golden_request(), golden_device().identity));
  const std::string entry = encode_entry(key, details, "built on the device", "");
  CHECK(to_hex(entry) == to_hex(read_file(concat(paths::source_dir, "/tests/golden/entry-v1"))));
}

TEST_CASE("inputs are still recorded as in format version 1") {
  const std::string root = concat(paths::source_dir, "/tests/golden");
  const Key key = without_revision(make_key(golden_request(), golden_device().identity));
  const std::string golden = read_file(entry_path(root, key.digest()));
  const std::string entry = encode_entry(key, {}, "code", record_request(golden_request()));
  // Another version of zstd may compress them differently.
  const auto inputs_in = [](const std::string& bytes) {
    const auto header = ByteReader(bytes).read<EntryHeader>();
    return to_hex(decompress(bytes.substr(header.inputs_offset()), 1 << 20));
  };
  CHECK(inputs_in(entry) == inputs_in(golden));
}

TEST_CASE("the counters and the usage table are still written as in format version 1") {
  const Scratch scratch;
  const auto golden = Tree::open(copy_of_golden_cache(scratch));
  const Tree fresh = Tree::open_or_create(scratch / "fresh");
  add_to_counters(fresh, read_counters(*golden));
  const UsageTable read(*golden);
  UsageTable written(fresh);
  for (unsigned shard = 0; shard < shard_count; ++shard) {
    written.set(shard, read[shard].value());
  }
  written.save();
  CHECK(read[0xab]->count == 1);
  CHECK(read[0xab]->bytes == block_size);
  for (const char* name : {counters_name, usage_name}) {
    CHECK(to_hex(read_file(fresh.directory().path_of(name))) ==
          to_hex(read_file(golden->directory().path_of(name))));
  }
}

} // namespace syclcache::test
