#include "source/headers.hpp"
#include "source/random_names.hpp"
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
  const std::string piece =
      GENERATE("x #define y ", "#pragma a ", "#error b /**/", "#warning ", "1'a' ",
               "#define a /**/", "\\ ", "__has_include(<b>) ", "__has_include(< ", "R\"()\" ");
  CAPTURE(piece);
  // A pass over the line for each piece would outlast the test's time limit.
  std::string source;
  while (source.size() < 4'000'000) {
    source += piece;
  }
  CHECK(scan_source(source + "\n#include <a.h>").includes.back() == "a.h");
}

TEST_CASE("an include is found however it is spelt") {
  const char* source = GENERATE(
      "#include \"a.h\"", "  #  include<a.h>", "#/* */include/*\n*/\"a.h\"", "%:include <a.h>",
      "#inc\\\nlude \\ \r\n\"a.h\"", "#include_next <a.h>", "#import <a.h>",
      "#if __has_include ( <a.h> )", "#error don't\n#include <a.h>", "x = \"/*\";\n#include <a.h>",
      "x = R\"(a)\";\n#include <a.h>", "x = '\"';\r#include <a.h>", "// /*\n#include <a.h>",
      "\xef\xbb\xbf#include <a.h>", "#if defined(__has_include)\n#include <a.h>");
  CHECK(includes_of(source) == "a.h");
}

TEST_CASE("comments and strings include nothing") {
  CHECK(includes_of("// #include X\n/* #include <a.h> __TIME__ */ s = \"#include \\\" __DATE__\";")
            .empty());
  CHECK(includes_of("// continued \\\n#include X\n#define S(x) #x MY__TIME__").empty());
}

TEST_CASE("a trigraph is read both ways") {
  CHECK(includes_of("?\?=include <a.h>") == "a.h");
  CHECK(includes_of("// what?\?/\n#include <a.h>") == "a.h");
  CHECK(includes_of("x = y ?\?' '/*';\n#include <a.h>") == "a.h");
}

TEST_CASE("what cannot be tracked is named") {
  const auto [source, options, reason] = GENERATE(table<std::string, std::string, std::string>({
      {"#\u00a0include <a.h>", "", "unusual character"},
      {concat('#', '\0', "include <a.h>"), "", "unusual character"},
      {"#if __has_include\u00a0(<a.h>)", "", "unusual character"},
      {"char t[] = __TI\\\nME__;", "", "__TIME__"},
      {"s = R\"(\" /*)\";\n#include <a.h>", "", "raw string"},
      {"x = 1'0; /*\n#include <a.h>", "", "digit separator"},
      {"#include <a/*.h>", "", "comment"},
      {"#embed \"data\"", "", "#embed"},
      {"asm(\".incbin data\");", "", "assembly"},
      {"", "-include-pch x", "-include-pch"},
      {"", "\"--include-directory=x\"", "--include-directory"},
      {"#include </dev/zero>", "", "/dev/zero"},
  }));
  CAPTURE(source, options);
  CHECK_THROWS_WITH(tracked(source, options), contains(reason));
}

TEST_CASE("what cannot be tracked is placed in its line, however lines end or are continued") {
  CHECK_THROWS_WITH(tracked("a\nb\r\nc\r/*\n*/ __DATE__\n\n", ""), contains("in line 5"));
  CHECK_THROWS_WITH(tracked("#define A \\\n 1 \\ \r\n__TI\\\nME__\nA", ""), contains("in line 3"));
  CHECK_THROWS_WITH(tracked("\n#include /*\n*/ __FILE__\n", ""), contains("in line 2"));
  CHECK_THROWS_WITH(tracked("\n__TIME__", ""),
                    "the source cannot be tracked: it uses __TIME__ in line 2");
  CHECK_THROWS_WITH(tracked("A", "-DA=__TIME__"),
                    "a -D option cannot be tracked: it uses __TIME__, and the source uses that "
                    "through the macro A");
}

TEST_CASE("a folder counts under every reading of its quotes and backslashes") {
  const auto [options, folder] = GENERATE(table<std::string, std::string>({
      {"-I 'a b'", "a b"},
      {"-I 'a b'", "'a"},
      {"-Ia\\ b", "a b"},
      {"-I \"a\"/b", "a/b"},
      {"-I \"a\"", "\"a\""},
      {"-I o'brien -I b", "o'brien"},
      {"-I o'brien -I b", "b"},
      {"-DA=' -Ib", "b"},
      {"\"-Ia b\"", "a b"},
      {"-I \"\" -Ib", "b"},
      {"-I=a", "a"},
  }));
  CAPTURE(options, folder);
  const Scratch scratch;
  BuildRequest request{.image = Image::owning(ImageFormat::Source, includes_a),
                       .options = options,
                       .working_folder = scratch / ""};
  track_headers(request);
  CHECK(headers_are_unchanged(request));
  scratch.write(folder + "/a.h", "1");
  CHECK_FALSE(headers_are_unchanged(request));
}

TEST_CASE("PyOpenCL's random name is fixed, and nothing that only looks like it") {
  const auto fixed = [](const std::string& source, Operation operation = Operation::Build) {
    BuildRequest request{.operation = operation,
                         .image = Image::owning(ImageFormat::Source, source)};
    fix_random_names(request);
    return std::string(request.image->bytes());
  };
  const auto name = [](char digit) { return "pyopencl_defeat_cache_" + std::string(32, digit); };
  const auto ending = [&](char digit) { return "\n\n__constant int " + name(digit) + " = 0;"; };
  CHECK(fixed("int a;" + ending('1')) == fixed("int a;" + ending('f')));
  CHECK(fixed("int a;" + ending('1')) != fixed("int b;" + ending('1')));
  for (const std::string& source : {name('1') + ending('1'), ending('1') + "int a;", ending('x')}) {
    CHECK(fixed(source) == source);
  }
  CHECK(fixed(ending('1'), Operation::Compile) == ending('1'));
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

TEST_CASE("what may be an option in a folder's path stays in the key") {
  CHECK(key_of("", "-I \"a -DB\"") != key_of("", "-I \"a -DC\""));
  CHECK(key_of("", "-I \"a b\"") == key_of("", "-I \"a c\""));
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
