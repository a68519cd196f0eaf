#include "precompile/files/program_files.hpp"
#include "unit/precompile/files.hpp"

#include <unistd.h>

namespace syclcache::test {
namespace {

using Paths = std::vector<std::string>;
using Tags = std::vector<std::pair<std::int64_t, std::string>>;

/// A tree of files that each have an image.
struct Installation {
  Scratch scratch;

  void add(const std::string& name, const Tags& tags = {}) const {
    ElfWriter elf;
    for (const auto& [tag, text] : tags) {
      elf.name(tag, text);
    }
    scratch.write(name, elf.images({{}}).finish());
  }

  void link(const std::string& name, const std::string& target) const {
    REQUIRE(::symlink(target.c_str(), (scratch / name).c_str()) == 0);
  }

  Paths found(const std::string& name, const os::Environment& environment = {}) const {
    Paths paths;
    for (const ImageFile& file : read_program(scratch / name, environment).files) {
      paths.push_back(file.path.substr(scratch.path().size() + 1));
    }
    return paths;
  }
};

} // namespace

TEST_CASE("LD_LIBRARY_PATH comes after RPATH and before RUNPATH") {
  const Installation tree;
  tree.add("own/liba.so");
  tree.add("users/liba.so");
  tree.scratch.write("foreign/liba.so", ELFMAG "\1\1\1");
  tree.add("old", {{DT_NEEDED, "liba.so"}, {DT_RPATH, "$ORIGIN/own"}});
  tree.add("new", {{DT_NEEDED, "liba.so"}, {DT_RUNPATH, "/absent:${ORIGIN}/own"}});
  const os::Environment environment{
      {"LD_LIBRARY_PATH", concat(tree.scratch / "foreign", ';', tree.scratch / "users")}};
  CHECK(tree.found("old", environment) == Paths{"old", "own/liba.so"});
  CHECK(tree.found("new", environment) == Paths{"new", "users/liba.so"});
  CHECK(tree.found("new") == Paths{"new", "own/liba.so"});

  tree.scratch.folder("bin");
  tree.link("bin/new", "../new");
  CHECK(tree.found("bin/new") == Paths{"bin/new", "own/liba.so"});
}

TEST_CASE("RPATH is inherited, RUNPATH is not, and a missing library is reported") {
  const Installation tree;
  tree.add("lib/liba.so", {{DT_NEEDED, "libb.so"}});
  tree.add("lib/libb.so", {{DT_NEEDED, "liba.so"}, {DT_NEEDED, "libc.so.6"}});
  tree.add("old", {{DT_NEEDED, "liba.so"}, {DT_RPATH, "$ORIGIN/lib"}});
  tree.add("new",
           {{DT_NEEDED, "liba.so"}, {DT_NEEDED, "libsycl.so.99"}, {DT_RUNPATH, "$ORIGIN/lib"}});
  CHECK(tree.found("old") == Paths{"old", "lib/liba.so", "lib/libb.so"});
  CHECK(read_program(tree.scratch / "old", {}).omissions.empty());

  const ProgramFiles program = read_program(tree.scratch / "new", {});
  CHECK(program.files.size() == 2);
  REQUIRE(program.omissions.size() == 1);
  CHECK(program.omissions[0].name == "libb.so");
  CHECK_THAT(program.omissions[0].reason, contains("liba.so needs this library"));
}

TEST_CASE("Of two libraries with one name, the one that is needed nearer the top is loaded") {
  const Installation tree;
  tree.add("app", {{DT_NEEDED, "liba.so"}, {DT_NEEDED, "libb.so"}, {DT_RUNPATH, "$ORIGIN"}});
  tree.add("liba.so", {{DT_NEEDED, "libb.so"}, {DT_RUNPATH, "$ORIGIN/private"}});
  tree.add("libb.so");
  tree.add("private/libb.so");
  CHECK(tree.found("app") == Paths{"app", "liba.so", "libb.so"});
}

TEST_CASE("The system's loader cache is understood, and a part of it does no harm") {
  const std::string bytes = read_file("/etc/ld.so.cache");
  CHECK(exists(parse_loader_cache(bytes).at("libc.so.6")));
  CHECK(parse_loader_cache(bytes.substr(0, 100)).empty());
}

TEST_CASE("A folder is searched in order, each file once, past links and damage") {
  const Installation tree;
  tree.add("site/b/deep/lib.so");
  tree.add("site/a.so");
  tree.link("site/z.so", "a.so");
  tree.link("site/b/up", "..");
  tree.link("site/self", "self");
  tree.link("site/dangling", "nowhere");
  tree.scratch.write("site/notes.txt", "text");
  tree.scratch.write("site/plain.so", ElfWriter().finish());
  tree.scratch.write("site/cut.so", read_file(tree.scratch / "site/a.so").substr(0, 300));
  CHECK(tree.found("site") == Paths{"site/a.so", "site/b/deep/lib.so"});
  const auto omissions = read_program(tree.scratch / "site", {}).omissions;
  REQUIRE(omissions.size() == 1);
  CHECK(omissions[0].name == tree.scratch / "site/cut.so");
  CHECK_THAT(omissions[0].reason, contains("cut short"));
}

TEST_CASE("Having no images is an error that names what could not be searched") {
  const Scratch scratch;
  CHECK_THROWS_WITH(read_program(scratch.folder("empty"), {}), contains("no device images"));
  const std::string app = scratch.write("app", ElfWriter().name(DT_NEEDED, "libgone.so").finish());
  CHECK_THROWS_WITH(read_program(app, {}),
                    contains("no device images, but libgone.so could not be searched"));
}

} // namespace syclcache::test
