// Damaged entries, failing system calls and writers that die.
#include "core.hpp"
#include "interception.hpp"
#include "os/bytes.hpp"
#include "store/work_file.hpp"
#include "support/catch.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

namespace syclcache::test {
namespace {

void verify(const std::string& path, const Digest& key) {
  const auto file = os::File::open(path, os::Links::Refuse);
  verify_entry(*file, file->status().size, key);
}

void verify_all(const std::string& root) {
  for (const StoredEntry& entry : entries_of(root)) {
    CHECK_NOTHROW(verify(entry_path(root, entry.key), entry.key));
  }
}

/// The exit status of a child that runs the function, or the negated signal that killed it.
int in_child(const std::function<int()>& function) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::_exit(function());
  }
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

struct OneEntry {
  Scratch scratch;
  Settings settings = settings_for(scratch / "root");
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

TEST_CASE_METHOD(OneEntry, "every flipped byte is found, and none reaches the driver", "[E1]") {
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

TEST_CASE_METHOD(OneEntry, "an entry of any other length is rebuilt once", "[E1]") {
  const std::string whole = read_file(path);
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    CAPTURE(size);
    write_file(path, size < whole.size() ? whole.substr(0, size) : whole + '\0');
    REQUIRE_THROWS_AS(verify(path, key), FormatError);
    expect_one_rebuild();
  }
}

TEST_CASE_METHOD(OneEntry, "a length of 2^62 is refused even under a right checksum", "[E1]") {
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

TEST_CASE("whichever system call fails, the program gets its code", "[E2]") {
  const int error = GENERATE(ENOSPC, EIO, ESTALE, EINTR, EMFILE);
  bool reached = true;
  for (int failing = 0; reached; ++failing) {
    CAPTURE(error, failing);
    const Scratch scratch;
    // Room for one entry, so that the second store evicts.
    const Settings settings = settings_for(scratch / "root", {{"max_size", "10K"}});
    {
      int seen = 0;
      int opens_in_a_row = 0;
      const Interception interception([&](std::string_view call) {
        // A new table of sizes is filled in by 256 equal steps. The first few are enough.
        const bool filling_table = call == "open" && ++opens_in_a_row > 3;
        opens_in_a_row = call == "open" ? opens_in_a_row : 0;
        if (filling_table) {
          return 0;
        }
        return seen++ == failing ? error : 0;
      });
      for (const int number : {0, 0, 1}) {
        ScriptedBuilder builder;
        builder.binary = concat("code ", number);
        ask(settings, builder, number);
        REQUIRE(builder.program == builder.binary);
      }
      reached = seen > failing;
    }
    verify_all(settings.dir);
  }
}

TEST_CASE("short reads and writes are continued") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  const Interception restores([](std::string_view) { return 0; });
  os::system_calls.read = [](int file, void* bytes, size_t count, off_t offset) {
    return Interception::real.read(file, bytes, std::min<size_t>(count, 7), offset);
  };
  os::system_calls.write = [](int file, const void* bytes, size_t count, off_t offset) {
    return Interception::real.write(file, bytes, std::min<size_t>(count, 7), offset);
  };
  CHECK(ask(settings) == Outcome::Built);
  CHECK(ask(settings) == Outcome::Hit);
}

TEST_CASE("a file system without hard links or locks still caches") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  const Interception interception([](std::string_view call) {
    return call == "link" ? EPERM : call == "lock" ? ENOLCK : 0;
  });
  CHECK(ask(settings) == Outcome::Built);
  CHECK(ask(settings) == Outcome::Hit);
  CHECK(counters_of(settings.dir)[Counter::Hits] == 1);
}

TEST_CASE("a writer that dies at any step leaves nothing harmful", "[E2]") {
  constexpr int died = 9;
  for (int step = 0;; ++step) {
    CAPTURE(step);
    const Scratch scratch;
    const Settings settings = settings_for(scratch / "root", {{"lease_takeover", "100ms"}});
    ask(settings, 1);
    const int status = in_child([&] {
      int seen = 0;
      const Interception interception([&](std::string_view) {
        if (seen++ == step) {
          ::_exit(died);
        }
        return 0;
      });
      ask(settings);
      return 0;
    });
    if (status != died) {
      REQUIRE(status == 0);
      REQUIRE(step > 30);
      break;
    }
    verify_all(settings.dir);
    ScriptedBuilder builder;
    ask(settings, builder);
    REQUIRE(ask(settings, builder) == Outcome::Hit);
    REQUIRE(builder.program == "machine code");

    // What it had not yet written to is collected by its age.
    for (const std::string& file : work_files_of(settings.dir)) {
      if (const std::string path = concat(settings.dir, '/', file); read_file(path).empty()) {
        make_older(path, 7200);
      }
    }
    remove_litter(*Tree::open(settings.dir)->scan(shard_of(key_number(0).digest())));
    REQUIRE(work_files_of(settings.dir).empty());
  }
}

TEST_CASE("a file size limit does not kill the host", "[E2]") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  const rlim_t size = GENERATE(0, 100, 5000);
  CHECK(in_child([&] {
          const rlimit limit{size, size};
          ScriptedBuilder builder;
          builder.binary = std::string(20'000, 'x');
          return ::setrlimit(RLIMIT_FSIZE, &limit) == 0 && ask(settings, builder) == Outcome::Built
                     ? 0
                     : 1;
        }) == 0);
  CHECK(entries_of(settings.dir).empty());
  CHECK(work_files_of(settings.dir).empty());
}

TEST_CASE("junk in place of the bookkeeping files is replaced", "[O1]") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  const std::string outside = scratch.write("outside", "precious");
  ask(settings);
  const int kind = GENERATE(0, 1, 2);
  for (const char* name : {usage_name, counters_name}) {
    const std::string path = concat(settings.dir, "/v1/", name);
    REQUIRE(::unlink(path.c_str()) == 0);
    if (kind == 0) {
      write_file(path, std::string(9000, '\xff'));
    } else {
      REQUIRE((kind == 1 ? ::mkdir(path.c_str(), 0700)
                         : ::symlink(outside.c_str(), path.c_str())) == 0);
    }
  }
  CHECK(ask(settings, 1) == Outcome::Built);
  CHECK(entries_of(settings.dir).size() == 2);
  CHECK(counters_of(settings.dir)[Counter::Stores] == 1);
  CHECK(read_file(outside) == "precious");
}

} // namespace syclcache::test
