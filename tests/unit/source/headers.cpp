#include "source/headers.hpp"
#include "source/scanner.hpp"
#include "support/catch.hpp"
#include "unit/scripted_builder.hpp"

#include <unistd.h>

namespace syclcache::test {
namespace {

std::string includes_of(std::string_view source) {
  const SourceDependencies found = scan_source(source);
  return found.why_untracked.empty() ? join(found.includes, " ") : found.why_untracked;
}

BuildRequest tracked(const std::string& source, const std::string& options,
                     const std::vector<Header>& embedded = {}) {
  BuildRequest request{.image = Image::owning(ImageFormat::Source, source), .options = options};
  track_headers(request, embedded);
  return request;
}

Digest key_of(const std::string& source, const std::string& options,
              const std::vector<Header>& embedded = {}) {
  return make_key(tracked(source, options, embedded), some_gpu().identity).digest();
}

constexpr char includes_a[] = "#include \"a.h\"\n";

} // namespace

TEST_CASE("a very long line is scanned in one pass, whatever it repeats") {
  const std::string piece = GENERATE("x #define y ", "#pragma a ", "#error b /**/", "#warning ",
                                     "1'a' ", "#define a /**/", "\\ ", "__has_include(<b>) ");
  CAPTURE(piece);
  // A pass over the line for each piece would outlast the test's time limit.
  std::string source;
  while (source.size() < 4'000'000) {
    source += piece;
  }
  CHECK(includes_of(source + "\n#include <a.h>").ends_with("a.h"));
}

TEST_CASE("an include is found however it is spelt") {
  const char* source =
      GENERATE("#include \"a.h\"", "  #  include<a.h>", "#/* */include/*\n*/\"a.h\"",
               "%:include <a.h>", "#inc\\\nlude \\ \r\n\"a.h\"", "#include_next <a.h>",
               "#import <a.h>", "#if __has_include ( <a.h> )", "#error don't\n#include <a.h>",
               "x = \"/*\";\n#include <a.h>", "x = '\"';\r#include <a.h>", "// /*\n#include <a.h>",
               "\xef\xbb\xbf#include <a.h>", "#if defined(__has_include)\n#include <a.h>");
  CHECK(includes_of(source) == "a.h");
}

TEST_CASE("comments and strings include nothing") {
  CHECK(includes_of("// #include X\n/* #include <a.h> __TIME__ */ s = \"#include \\\" __DATE__\";")
            .empty());
  CHECK(includes_of("// continued \\\n#include X\n#define S(x) #x MY__TIME__").empty());
}

TEST_CASE("what cannot be tracked is named") {
  CHECK_THAT(includes_of("#include HEADER"), contains("computed #include"));
  CHECK_THAT(includes_of("#if __has_include(H)"), contains("computed __has_include"));
  CHECK_THAT(includes_of("#define HAS __has_include\n"), contains("another name"));
  CHECK_THAT(includes_of("#define HAS /*\n*/ __has_include\n"), contains("another name"));
  CHECK_THAT(includes_of("#\u00a0include <a.h>"), contains("unusual character"));
  CHECK_THAT(includes_of(concat('#', '\0', "include <a.h>")), contains("unusual character"));
  CHECK_THAT(includes_of("#if __has_include\u00a0(<a.h>)"), contains("unusual character"));
  CHECK_THAT(includes_of("char t[] = __TI\\\nME__;"), contains("__TIME__"));
  CHECK_THAT(includes_of("?\?=include <a.h>"), contains("trigraph"));
  CHECK_THAT(includes_of("s = R\"(\" /*)\";\n#include <a.h>"), contains("raw string"));
  CHECK_THROWS_WITH(tracked("", "-D NOW=__TIME__"), contains("__TIME__"));
  CHECK_THROWS_WITH(tracked("", "-include-pch x"), contains("-include-pch"));
  CHECK_THROWS_WITH(tracked("", "\"--include-directory=x\""), contains("drivers differ"));
  CHECK_NOTHROW(tracked("", "-DAT='@'"));
  CHECK_THROWS_WITH(tracked("", "-I 'a b'"), contains("drivers differ"));
  CHECK_THROWS_WITH(tracked("", "-DA=' -I/x"), contains("drivers differ"));
  CHECK_THROWS_WITH(tracked("#include </dev/zero>", ""), contains("/dev/zero"));
}

TEST_CASE("what cannot be tracked is placed in its line, however lines end or are continued") {
  CHECK(scan_source("__TIME__").line == 1);
  CHECK(scan_source("a\nb\r\nc\r/*\n*/ __DATE__\n\n").line == 5);
  CHECK(scan_source("#define A \\\n 1 \\ \r\n__TI\\\nME__").line == 3);
  CHECK(scan_source("\n#include /*\n*/ NAME\n").line == 2);
  CHECK(scan_source("a \\\n\n?\?/\n?\?=").line == 3);
  CHECK_THROWS_WITH(tracked("\n__TIME__", ""),
                    "the source cannot be tracked: it uses __TIME__ in line 2");
  CHECK_THROWS_WITH(tracked("", "-DA=__TIME__"), "a -D option cannot be tracked: it uses __TIME__");
}

TEST_CASE("a header that changes, appears or is shadowed changes the key") {
  const Scratch scratch;
  const std::string options = concat("-I", scratch / "first", " -I \"", scratch / "se cond", '"');
  std::vector<Digest> keys = {key_of(includes_a, options)};
  for (const auto& [name, text] : {std::pair("se cond/a.h", "#include \"sub/b.h\""),
                                   {"se cond/sub/b.h", "#include \"c.h\""},
                                   {"se cond/sub/c.h", "1"},
                                   {"se cond/sub/c.h", "2"},
                                   {"first/c.h", "2"},
                                   {"first/a.h", "#include \"sub/b.h\""}}) {
    const BuildRequest before = tracked(includes_a, options);
    CHECK(headers_are_unchanged(before));
    scratch.write(name, text);
    CHECK_FALSE(headers_are_unchanged(before));
    const Digest key = key_of(includes_a, options);
    CHECK(std::count(keys.begin(), keys.end(), key) == 0);
    keys.push_back(key);
  }
  scratch.write("first/unrelated.h", "3");
  CHECK(key_of(includes_a, options) == keys.back());
}

TEST_CASE("a copied folder of headers shares the key unless its path gets into the code") {
  const Scratch scratch;
  const auto [header, flags, shared] = GENERATE(table<std::string, std::string, bool>(
      {{"int x;", "", true}, {"char f[] = __FILE__;", "", false}, {"int x;", " -g", false}}));
  scratch.write("one/a.h", header);
  scratch.write("two/a.h", header);
  CHECK((key_of(includes_a, "-I" + scratch / "one" + flags) ==
         key_of(includes_a, "-I " + scratch / "two" + flags)) == shared);
}

TEST_CASE("headers that include each other are followed once") {
  const Scratch scratch;
  scratch.write("x/a.h", "#include \"../x/a.h\"\n#include \"loop/a.h\"");
  REQUIRE(::symlink(".", (scratch / "x/loop").c_str()) == 0);
  CHECK(tracked(includes_a, "-I" + scratch / "x").headers.size() == 3);
}

TEST_CASE("forced and embedded headers count, and so does what they include") {
  const Scratch scratch;
  const std::string options = "-I" + scratch.path();
  const std::vector<Header> embedded = {
      {"lib/e.h", Image::owning(ImageFormat::Source, includes_a)}};
  const Digest before = key_of("", options, embedded);
  const Digest forced_before = key_of("", options + " -include lib/a.h");
  CHECK(before != key_of("", options));
  scratch.write("lib/a.h", "1");
  CHECK(key_of("", options, embedded) != before);
  CHECK(key_of("", options + " -include lib/a.h") != forced_before);
}

} // namespace syclcache::test
