// Tests entries with damage in every position, and other kinds of file in an entry's place.
#include "os/bytes.hpp"
#include "store/entry.hpp"
#include "support/catch.hpp"
#include "unit/faults/cache_folder.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace syclcache::test {
namespace {

void verify(const std::string& path, const Digest& key) {
  const auto file = os::File::open(path, os::Links::Refuse);
  verify_entry(*file, file->status().size, key);
}

struct OneEntry {
  CacheFolder original;
  Settings settings = settings_for(original.root);
  Digest key = key_number(0).digest();
  std::string path = entry_path(settings.dir, key);

  OneEntry() { ask(settings); }

  void expect_one_rebuild() const {
    ScriptedBuilder builder;
    REQUIRE(ask(settings, builder) == Outcome::Built);
    REQUIRE(ask(settings, builder) == Outcome::Hit);
    REQUIRE(builder.program == "machine code");
  }
};

} // namespace

TEST_CASE_METHOD(OneEntry, "every flipped byte is found, and none reaches the driver") {
  const std::string whole = read_file(path);
  const auto file = os::File::open(path, os::Links::Refuse);
  const std::size_t read_by_a_hit =
      whole.size() - read_entry_summary(*file, whole.size(), key).inputs_size;
  for (std::size_t offset = 0; offset < whole.size(); ++offset) {
    CAPTURE(offset);
    write_file(path, whole);
    flip_byte(path, offset);
    REQUIRE_THROWS_AS(verify(path, key), FormatError);
    if (offset < read_by_a_hit) {
      expect_one_rebuild();
    } else {
      REQUIRE(ask(settings) == Outcome::Hit);
    }
  }
  CHECK(counters_of(settings.dir)[Counter::Corrupt] == read_by_a_hit);
}

TEST_CASE_METHOD(OneEntry, "an entry of any other length is rebuilt once") {
  const std::string whole = read_file(path);
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    CAPTURE(size);
    write_file(path, size < whole.size() ? whole.substr(0, size) : whole + '\0');
    REQUIRE_THROWS_AS(verify(path, key), FormatError);
    expect_one_rebuild();
  }
  CHECK(counters_of(settings.dir)[Counter::Corrupt] == whole.size() + 1);
}

TEST_CASE_METHOD(OneEntry, "a length of 2^62 is refused even under a right checksum") {
  std::string entry = read_file(path);
  entry.replace(GENERATE(16, 24, 32), 8, bytes_of(std::uint64_t{1} << 62));
  entry.replace(104, 16, bytes_of(Digest::of(entry.substr(0, 104)).bytes));
  write_file(path, entry);
  CHECK_THROWS_WITH(verify(path, key), contains("impossible length"));
  expect_one_rebuild();
}

TEST_CASE_METHOD(OneEntry, "another key's entry, a link or a FIFO in an entry's place is no hit") {
  ask(settings, 1);
  const std::string other = entry_path(settings.dir, key_number(1).digest());
  const std::string other_content = read_file(other);
  REQUIRE(::unlink(path.c_str()) == 0);
  SECTION("another key's") {
    write_file(path, other_content);
  }
  SECTION("a link") {
    REQUIRE(::symlink(other.c_str(), path.c_str()) == 0);
  }
  SECTION("a FIFO") {
    REQUIRE(::mkfifo(path.c_str(), 0600) == 0);
  }
  expect_one_rebuild();
  CHECK(read_file(other) == other_content);
}

} // namespace syclcache::test
