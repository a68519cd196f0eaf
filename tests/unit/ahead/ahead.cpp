#include "ahead/guess_builder.hpp"
#include "ahead/idle_cores.hpp"
#include "cache/journal.hpp"
#include "os/text.hpp"
#include "store/layout.hpp"
#include "store/profile.hpp"
#include "store/write_back_queue.hpp"
#include "support/catch.hpp"
#include "support/command.hpp"
#include "support/files.hpp"
#include "support/paths.hpp"
#include "worker/worker.hpp"

#include <algorithm>
#include <list>

namespace syclcache::test {
namespace {

using namespace std::chrono_literals;

ProfileStep step_for(int number, std::size_t record_size = 1, os::Time asked = {}) {
  const BuildRequest request{.image = Image::owning(ImageFormat::Source, concat(number))};
  return {make_key(request, DeviceIdentity{}).encoded(), {}, std::string(record_size, 'r'), asked};
}

/// Returns the room for workers on the first so many of four cores, over one second.
std::size_t room_with(std::size_t cores, std::array<int, 4> idle_ticks, const KnownLoad& known,
                      std::optional<std::pair<int, int>> quota_and_use = std::nullopt) {
  const Scratch root;
  const auto sample = [&](int second) {
    std::string lines = "cpu  1 1 1 1 1\n";
    for (std::size_t core = 0; core < idle_ticks.size(); ++core) {
      lines += concat("cpu", core, " 9 9 9 ", 500 + (second * idle_ticks[core]), " 7 0\n");
    }
    root.write("proc/stat", lines + "intr 5\n");
    if (quota_and_use) {
      root.write("proc/self/cgroup", "0::/job\n");
      root.write("sys/fs/cgroup/job/cpu.max", concat(quota_and_use->first * 1000, " 100000\n"));
      root.write("sys/fs/cgroup/job/cpu.stat",
                 concat("usage_usec ", second * quota_and_use->second * 10'000, '\n'));
    }
    LoadSample taken = LoadSample::take(root.path());
    taken.time = std::chrono::steady_clock::time_point(second * 1s);
    return taken;
  };
  const LoadSample before = sample(0);
  return room_for_workers(before, sample(1), CoreSet((1U << cores) - 1), known);
}

} // namespace

TEST_CASE("workers get the program's idle cores, as far as a quota allows") {
  CHECK(room_with(4, {0, 100, 100, 100}, {0s}) == 3);
  CHECK(room_with(2, {0, 100, 100, 100}, {0s}) == 1);
  CHECK(room_with(1, {100, 100, 100, 100}, {0s}) == 0);
  CHECK(room_with(4, {10, 10, 10, 10}, {0s}) == 0);
  CHECK(room_with(4, {0, 0, 0, 0}, {2s}) == 2);
  // What a worker has got beside a stranger, it may have taken from that.
  CHECK(room_with(2, {0, 0, 0, 0}, {600ms, 1300ms}) == 1);
  CHECK(room_with(2, {0, 0, 0, 0}, {600ms, 0ms}) == 0);
  CHECK(room_with(2, {0, 0, 0, 0}, {0ms, 2s}) == 0);
  CHECK(room_with(4, {0, 100, 100, 100}, {0s}, {{200, 100}}) == 1);
  CHECK(room_with(4, {0, 100, 100, 100}, {0s}, {{150, 100}}) == 0);
  CHECK(room_with(4, {0, 0, 0, 100}, {1s}, {{200, 300}}) == 0);
}

TEST_CASE("a journal carries notes of any size, and shows when its writer is gone") {
  std::optional<JournalWriter> writer;
  std::optional<JournalReader> reader;
  {
    const os::File file = JournalWriter::create_file();
    writer.emplace(file);
    reader.emplace(JournalWriter::open_for_reader(file));
  }
  for (const std::size_t size : {0, 10, 100'000, 5'000'000, 3}) {
    const std::string value(size, 'x');
    writer->append("note", value);
    CHECK((decode_fields(reader->take()) == Fields{{"note", value}}));
  }
  CHECK(reader->take().empty());
  CHECK_FALSE(reader->has_ended());
  SECTION("the writer goes") {
    writer.reset();
    CHECK(reader->has_ended());
  }
  SECTION("the reader goes") {
    reader->set_helped(true);
    CHECK(writer->is_helped());
    reader.reset();
    CHECK(writer->is_abandoned());
    CHECK_FALSE(writer->is_helped());
  }
}

TEST_CASE("a profile keeps the latest run first, and stays within its bounds") {
  const os::Time now = os::now();
  Profile profile{.steps = {step_for(2, 1, now), step_for(3, 1, now)}};
  profile.merge_older({.steps = {step_for(1, 1, now - 24h), step_for(2, 1, now - 24h)}});
  REQUIRE(profile.steps.size() == 3);
  CHECK(profile.steps[2].key == step_for(1).key);

  Profile large;
  for (int number = 0; number < 5000; ++number) {
    large.steps.push_back(step_for(number, 10'000, now));
  }
  large.merge_older({});
  const Profile read = decode_profile(encode_profile(large));
  REQUIRE(read.steps.size() == max_profile_steps);
  CHECK(read.steps.front().record.size() == 10'000);
  CHECK(read.steps.back().record.empty());
  CHECK(read.steps.back().last_asked == now);
}

TEST_CASE("a profile of format version 1 is found and read") {
  const Scratch scratch;
  Tree::open_or_create(scratch / "cache");
  scratch.write("cache/v1/00/a08fc4b75506544f22855bbba2b739",
                read_file(concat(paths::source_dir, "/tests/golden/profile-v1")));
  const Store store(scratch / "cache", StoreAccess::Writable);
  const Profile profile = read_profile({&store}, "solver").value();
  CHECK(profile.files == std::vector<std::string>{"/opt/app/bin/solver"});
  const ProfileStep& step = profile.steps.at(0);
  CHECK(step.kernels == std::vector<std::string>{"compute"});
  const BuildRequest request = parse_recorded_request(step.record);
  CHECK(request.options == "-DTILE=8");
  CHECK(request_digest(request) == request_digest(step.key));
}

TEST_CASE("a guess is evicted before older entries that were used") {
  const Scratch scratch;
  const Tree tree = Tree::open_or_create(scratch / "cache");
  const auto put = [&](int number, EntryUse use, std::uint64_t limit) {
    const Key key(step_for(number).key);
    publish(tree, key.digest(), encode_entry(key, {}, "code", {}), Existing::Keep, limit, use);
    return entry_path(scratch / "cache", key.digest());
  };
  std::vector<std::string> used;
  std::vector<std::string> guessed;
  for (int number = 0; number < 20; ++number) {
    make_older(used.emplace_back(put(number, EntryUse::Used, 0)), 3600);
    guessed.push_back(put(100 + number, EntryUse::Guess, 0));
  }
  for (int number = 200; number < 205; ++number) {
    put(number, EntryUse::Used, block_size * 2 * 36);
  }
  CHECK(std::ranges::all_of(used, exists));
  CHECK_FALSE(std::ranges::all_of(guessed, exists));
}

TEST_CASE("a verb waits for the profiles that were announced before it, and for no later one") {
  const Scratch scratch;
  const std::string root = scratch / "cache";
  const Tree tree = Tree::open_or_create(root);
  std::list<os::File> announced;
  for (int count = 0; count < 200; ++count) {
    announced.push_back(announce_profile(tree));
  }
  CHECK(join_write_back_queue(tree, Digest::of("an entry")).has_value());
  CHECK_FALSE(wait_for_write_backs(root, 0s));
  CHECK(wait_for_write_backs(root, 1min, std::nullopt, [&](os::Duration) {
    announced.clear();
    announced.push_back(announce_profile(tree));
  }));
}

TEST_CASE("workers get a tenth of a GPU's memory, and leave when the program has taken half") {
  Cache cache(Settings{});
  PresentDevice device{.profile = {.quirks = &quirks_named("nvidia")},
                       .capabilities = {.memory_size = std::uint64_t{24} << 30}};
  GuessBuilder builder(cache, "", std::make_shared<Run>(RunFacts{}), device);
  CHECK(builder.max_workers() == 4);
  builder.note_allocated(std::uint64_t{12} << 30);
  CHECK(builder.may_have_guesses());
  builder.note_allocated(std::uint64_t{13} << 30);
  CHECK(builder.must_leave());
  CHECK_FALSE(builder.may_have_guesses());
  device.capabilities.memory_size = std::uint64_t{4} << 30;
  CHECK(device.max_workers() == 0);
}

// No GPU of NVIDIA's is at hand in the tests, so a library stands in for its management library.
TEST_CASE("workers stay away from a GPU that others have filled, that is exclusive, or unknown") {
  const auto [free_percent, mode, first_byte, reason] =
      GENERATE(table<int, int, char, std::string>({
          {50, 0, '\x12', ""},
          {49, 0, '\x12', "over half"},
          {100, 3, '\x12', "only one process"},
          {100, 0, '\x13', "does not tell"},
      }));
  const Scratch scratch;
  const std::string source = scratch.write("nvml.c", R"(
    int strcmp(const char*, const char*);
    int nvmlInit_v2(void) { return 0; }
    int nvmlDeviceGetHandleByUUID(const char* name, const void** device) {
      return strcmp(name, "GPU-12000000-0000-0000-0000-000000000000") ? 6 : (*device = "", 0);
    }
    int nvmlDeviceGetComputeMode(void* device, int* mode) { return *mode = MODE, 0; }
    int nvmlDeviceGetMemoryInfo(void* device, long long* sizes) {
      return sizes[0] = 100, sizes[1] = FREE, 0;
    })");
  run_ok(clean_command(scratch, {"cc", "-shared", "-fPIC", concat("-DFREE=", free_percent),
                                 concat("-DMODE=", mode), source, "-o", scratch / "nvml.so"}));
  const std::string uuid = first_byte + std::string(15, '\0');
  const std::string answer = GpuRoom(uuid, scratch / "nvml.so").why_lacking();
  CHECK(answer.empty() == reason.empty());
  CHECK_THAT(answer, contains(reason));
  CHECK_FALSE(GpuRoom(uuid, scratch / "absent.so").why_lacking().empty());
}

TEST_CASE("builds share a worker only if their options differ in no more than macros and folders") {
  const auto flavour = [](const char* options) { return flavour_of({.options = options}); };
  CHECK(flavour("-DA=1 -I x -cl-mad-enable") == flavour("-D B -Iy -cl-mad-enable"));
  CHECK(flavour("-DA=1") != flavour("-DA=1 -igc_opts 'X=1'"));
  CHECK(flavour("-DA=1") != flavour("-DA=\"it's\" -igc_opts X"));
  CHECK_FALSE(flavour("").empty());
}

} // namespace syclcache::test
