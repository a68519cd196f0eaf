// The record of misses and removals, and what `explain` makes of it.
#include "admin/explain/explain.hpp"
#include "core.hpp"
#include "store/ring.hpp"
#include "support/catch.hpp"

#include <set>
#include <thread>

#include <unistd.h>

namespace syclcache::test {
namespace {

using admin::MissCause;

struct Witness {
  Scratch scratch;
  std::string root = scratch / "root";
  std::string record = concat(root, "/v1/", misses_name);
  Settings settings = settings_for(root);

  void build(const BuildRequest& request, const DeviceProfile& device = some_gpu()) const {
    ScriptedBuilder builder;
    Cache(settings).get_or_build(request, device, builder);
  }

  admin::Explanation latest() const { return admin::explain_misses({&root, 1}, 1).misses.at(0); }
  std::string reasons() const { return join(latest().reasons, "; "); }
};

} // namespace

TEST_CASE_METHOD(Witness, "a ring stays within its size and keeps the latest records") {
  const Tree tree = Tree::open_or_create(root);
  const auto numbered = [](int number) { return concat(number, std::string(number % 777, 'x')); };
  for (int number = 0; number < 1000; ++number) {
    append_to_ring(tree, misses_name, numbered(number));
  }
  append_to_ring(tree, misses_name, std::string(ring_size, 'x'));
  CHECK(read_file(record).size() <= ring_size);
  const std::vector<std::string> records = read_ring(tree, misses_name);
  const std::set<std::string> kept(records.begin(), records.end());
  for (int number = 900; number < 1000; ++number) {
    CHECK(kept.contains(numbered(number)));
  }
  CHECK_FALSE(kept.contains(numbered(100)));
}

TEST_CASE_METHOD(Witness, "a flipped byte in a ring costs one record at most") {
  const Tree tree = Tree::open_or_create(root);
  const std::set<std::string> written = {"one", "the second", "three"};
  for (const std::string& text : written) {
    append_to_ring(tree, misses_name, text);
  }
  const std::size_t size = read_file(record).size();
  for (std::size_t offset = 0; offset < size; ++offset) {
    flip_byte(record, offset);
    const std::vector<std::string> records = read_ring(tree, misses_name);
    CHECK(records.size() >= 2);
    for (const std::string& text : records) {
      CHECK(written.contains(text));
    }
    flip_byte(record, offset);
  }
}

TEST_CASE_METHOD(Witness, "writers that race leave only whole records in a ring") {
  const Tree tree = Tree::open_or_create(root);
  std::vector<std::jthread> writers;
  for (char letter = 'a'; letter < 'i'; ++letter) {
    writers.emplace_back([&tree, letter] {
      for (int count = 0; count < 200; ++count) {
        append_to_ring(tree, misses_name, std::string(letter, letter));
      }
    });
  }
  writers.clear();
  const std::vector<std::string> records = read_ring(tree, misses_name);
  CHECK(records.size() > 400);
  for (const std::string& text : records) {
    CHECK(text == std::string(text.at(0), text.at(0)));
  }
}

TEST_CASE_METHOD(Witness, "a hit leaves the record alone, and a miss follows no link") {
  ask(settings);
  const std::string before = read_file(record);
  CHECK(ask(settings) == Outcome::Hit);
  CHECK(read_file(record) == before);

  const std::string notes = scratch.write("notes", "mine");
  REQUIRE(::unlink(record.c_str()) == 0);
  REQUIRE(::symlink(notes.c_str(), record.c_str()) == 0);
  ask(settings, 1);
  CHECK(read_file(notes) == "mine");
  CHECK(latest().miss.key == key_number(1).digest());
}

TEST_CASE_METHOD(Witness, "an eviction is remembered longer than the miss that made the entry") {
  settings.max_size = 2 * block_size;
  ask(settings, 0);
  ask(settings, 1);
  REQUIRE(::unlink(record.c_str()) == 0);
  ask(settings, 0);
  CHECK(latest().cause == MissCause::Evicted);
}

TEST_CASE_METHOD(Witness, "a miss is explained by what became of the last build") {
  ScriptedBuilder builder;
  builder.succeeds = false;
  ask(settings, builder);
  CHECK(latest().miss.outcome == MissOutcome::BuildFailed);

  builder.succeeds = true;
  ask(settings_for(root, {{"max_size", "1"}}), builder);
  CHECK(latest().cause == MissCause::FailedBefore);
  CHECK_THAT(latest().miss.reason, contains("size limit"));

  ask(settings);
  CHECK(latest().cause == MissCause::NotStoredBefore);

  REQUIRE(::unlink(entry_path(root, key_number(0).digest()).c_str()) == 0);
  ask(settings);
  CHECK(latest().cause == MissCause::Removed);

  builder.accepts = [](std::string_view) { return false; };
  ask(settings, builder);
  CHECK(latest().cause == MissCause::Refused);

  ask(settings_for(root, {{"mode", "rebuild"}}));
  CHECK(latest().cause == MissCause::RebuildMode);
}

TEST_CASE_METHOD(Witness, "the nearest entry is the one that differs least") {
  BuildRequest request = request_number(0);
  DeviceProfile device = some_gpu();
  build(request, device);

  device.identity.driver_version = "26.31.040000";
  device.identity.compiler = "2222";
  build(request, device);
  CHECK(reasons() == "driver 26.27.039122 -> 26.31.040000");

  request.constants[7] = "\x01";
  build(request);
  CHECK(reasons() == "specialization constant 7 was at its default, and is now bytes 01");

  build(request_number(1));
  CHECK(reasons() == "the source changed");

  BuildRequest link{.operation = Operation::Link, .inputs = {request_number(2), request_number(3)}};
  build(link);
  link.inputs[1].options = "-g";
  build(link);
  CHECK(reasons() == "input 1: the option list was empty, and is now '-g'");
}

TEST_CASE_METHOD(Witness, "a read-only store that is out of order hides no difference") {
  settings.readonly_dirs = {scratch.write("file", "")};
  BuildRequest request = request_number(0);
  build(request);
  CHECK(latest().cause == MissCause::Unreadable);
  request.options = "-g";
  build(request);
  CHECK_THAT(reasons(), contains("is now '-g'; a store could not be read"));
}

TEST_CASE_METHOD(Witness, "a key that is too large for the record is explained all the same") {
  // Not source, whose headers would have to be on disk.
  BuildRequest request{.image = Image::owning(ImageFormat::Spirv, "module")};
  for (int number = 0; number < 2000; ++number) {
    request.headers.push_back(
        {concat("./", number, ".h"), Image::owning(ImageFormat::Source, concat(number))});
  }
  build(request);
  request.headers[5].text = Image::owning(ImageFormat::Source, "edited");
  build(request);
  CHECK(read_misses(*Tree::open(root)).back().key_fields.empty());
  CHECK(reasons() == "header 5.h changed");
}

} // namespace syclcache::test
