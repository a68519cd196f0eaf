// The record of misses and removals, and what `explain` makes of it.
#include "admin/explain/explain.hpp"
#include "os/compression.hpp"
#include "store/bookkeeping.hpp"
#include "support/catch.hpp"
#include "unit/scripted_builder.hpp"

#include <set>
#include <thread>

#include <unistd.h>

namespace syclcache::test {
namespace {

using admin::MissCause;

struct ExplainFixture {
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

TEST_CASE_METHOD(ExplainFixture, "a ring stays within its size and keeps the latest records") {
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

TEST_CASE_METHOD(ExplainFixture, "a flipped byte in a ring costs one record at most") {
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

TEST_CASE_METHOD(ExplainFixture, "writers that race leave only whole records in a ring") {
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

TEST_CASE_METHOD(ExplainFixture, "a hit leaves the record alone, and a miss follows no link") {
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

TEST_CASE_METHOD(ExplainFixture,
                 "an eviction is remembered longer than the miss that made the entry") {
  settings.max_size = 2 * block_size;
  ask(settings, 0);
  ask(settings, 1);
  REQUIRE(::unlink(record.c_str()) == 0);
  ask(settings, 0);
  CHECK(latest().cause == MissCause::Evicted);
}

TEST_CASE_METHOD(ExplainFixture, "a miss is explained by what became of the last build") {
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

TEST_CASE_METHOD(ExplainFixture, "the nearest entry is the one that differs least") {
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

TEST_CASE_METHOD(ExplainFixture,
                 "an entry for the same device is nearer than one with the same code") {
  DeviceProfile other = some_gpu();
  const bool has_ids = GENERATE(false, true);
  DeviceProfile own = some_gpu();
  own.identity.id = has_ids ? "0x0bd5" : "";
  (has_ids ? other.identity.id : other.identity.name) = "0x56a0";
  build(request_number(0), own);
  build(request_number(1), other);
  build(request_number(1), own);
  CHECK(reasons() == "the source changed");
}

TEST_CASE_METHOD(ExplainFixture, "a link is not compared with the compile of its input") {
  BuildRequest compile = request_number(0);
  compile.operation = Operation::Compile;
  build(compile);
  build({.operation = Operation::Link, .inputs = {compile}});
  CHECK(latest().cause == MissCause::NeverBuilt);
}

TEST_CASE_METHOD(ExplainFixture, "source that only shares a kernel's name is not compared") {
  const auto source = [](const char* text) {
    return BuildRequest{.image = Image::owning(ImageFormat::Source, text)};
  };
  build(source(
      "kernel void k(global float* x, global float* y, float a) { y[id()] += a * x[id()]; }"));
  build(source(
      "kernel void k(global int* bins, global uchar* pixels) { atomic_inc(bins + pixels[0]); }"));
  CHECK(latest().cause == MissCause::NeverBuilt);

  // The unrelated entry is the later one, and yet is passed over.
  build(source(
      "kernel void k(global float* x, global float* y, float a) { y[id()] -= a * x[id()]; }"));
  const admin::Explanation edited = latest();
  REQUIRE(edited.nearest);
  CHECK_THAT(edited.nearest->differences.at(0).changes.value().lines.at(0).text, contains("+= a"));
  for (const std::string& frame : read_ring(*Tree::open(root), misses_name)) {
    CHECK_THAT(decompress(frame, 1 << 20), !contains("global"));
  }
}

TEST_CASE_METHOD(ExplainFixture,
                 "SPIR-V of another file that shares one kernel's name is not compared") {
  build({.image = Image::owning(ImageFormat::Spirv, "one")});
  build({.image = Image::owning(ImageFormat::Spirv, "two")});
  CHECK(reasons() == "the device code changed");
  Miss other = latest().miss;
  other.executable = "/elsewhere/" + other.program;
  CHECK(admin::explain_reported({&root, 1}, {other}).misses.at(0).cause == MissCause::NeverBuilt);
}

TEST_CASE_METHOD(ExplainFixture,
                 "changed lines are found in a link's input, and need both entries") {
  BuildRequest link{.operation = Operation::Link, .inputs = {request_number(0), request_number(1)}};
  build(link);
  link.inputs[1] = request_number(2);
  build(link);
  const auto changes = [this] { return latest().nearest.value().differences.at(0).changes; };
  CHECK(changes().value().lines.at(1).text == "kernel void k2() {}");
  REQUIRE(::unlink(entry_path(root, latest().miss.key.value()).c_str()) == 0);
  CHECK(reasons() == "input 1: the source changed");
  CHECK_FALSE(changes());
}

TEST_CASE("changed lines are numbered, and bounded in count and in length") {
  const auto changes = [](const std::string& was, const std::string& now) {
    const admin::ChangedLines found = admin::find_changed_lines(was, now);
    std::string text;
    for (const admin::ChangedLine& line : found.lines) {
      text += concat(line.number, line.is_added ? '+' : '-', line.text, ' ');
    }
    return text + (found.is_complete ? "" : "more");
  };
  const auto lines = [](std::string_view word, int count) {
    std::string text;
    for (int number = 0; number < count; ++number) {
      text += concat(word, number, '\n');
    }
    return text;
  };
  CHECK(changes("a\nb\nc\nd\n", "a\nc\nD\ne\n") == "2-b 4-d 3+D 4+e ");
  CHECK(changes("", "a") == "1+a ");
  CHECK(changes("a\n\n", "") == "1-a 2- ");
  CHECK(changes("a\n", "a\r\n") == "1-a 1+a\r ");

  const std::string many = lines("x", 50000);
  CHECK(changes(many + "a\n" + many, many + "b\n" + many) == "50001-a 50001+b ");
  CHECK(changes(many + "a\n", "new\n" + many + "b\n") == "1+new more");
  const std::string unlike = changes(many, lines("y", 50000));
  CHECK_THAT(unlike, contains("20-x19 1+y0"));
  CHECK(unlike.ends_with("20+y19 more"));

  const std::string wide(5000, 'w');
  const std::string excerpts = changes(wide + "old" + wide, wide + "new" + wide);
  CHECK_THAT(excerpts, contains("wwoldww") && contains("w... 1+...w") && contains("wwnewww"));
  CHECK(excerpts.size() < 400);
}

TEST_CASE_METHOD(ExplainFixture, "a read-only store that is out of order hides no difference") {
  settings.readonly_dirs = {scratch.write("file", "")};
  BuildRequest request = request_number(0);
  build(request);
  CHECK(latest().cause == MissCause::Unreadable);
  request.options = "-g";
  build(request);
  CHECK_THAT(reasons(), contains("is now '-g'; a store could not be read"));
}

TEST_CASE_METHOD(ExplainFixture,
                 "a key that is too large for the record is explained all the same") {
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
