// What macros and conditions make of a source: the headers that it names, and the text that it
// uses.
#include "os/text.hpp"
#include "source/headers.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

namespace syclcache::test {
namespace {

constexpr std::string_view helpers = "#define TEXT2(x) #x\n#define TEXT(x) TEXT2(x)\n"
                                     "#define CAT2(a, b) a##b\n#define CAT(a, b) CAT2(a, b)\n";

struct Folder {
  Scratch scratch;

  Folder() {
    for (const char* name : {"a.h", "b.h", "inc/a.h", "inc/b.h", "v2.h", "my dir/a.h"}) {
      scratch.write(name, concat("// ", name));
    }
    scratch.write("dated.h", "char day[] = __DATE__;");
    scratch.write("defines.h", "#define DEBUG\n#define NEXT \"b.h\"");
  }

  BuildRequest tracked(std::string_view source, const std::string& options) const {
    BuildRequest request{.image = Image::owning(ImageFormat::Source, concat(helpers, source)),
                         .options = options,
                         .working_folder = scratch / ""};
    track_headers(request);
    return request;
  }

  /// Returns the names of the headers that count, in order.
  std::string headers(std::string_view source, const std::string& options = {}) const {
    std::set<std::string> names;
    for (const Header& header : tracked(source, options).headers) {
      names.insert(header.name.substr(2));
    }
    return join(std::vector(names.begin(), names.end()), " ");
  }
};

} // namespace

TEST_CASE("a computed name leads to each header that it can stand for") {
  const auto [source, options, headers] = GENERATE(table<std::string, std::string, std::string>({
      {"#define H <a.h>\n#include H", "", "a.h"},
      {"#include H", "-DH=\"a.h\"", "a.h"},
      {"#include H", "-DH=\\\"a.h\\\"", "a.h"},
      {"#include H", "-D 'H=\"my dir/a.h\"'", "my dir/a.h"},
      {"#include TEXT(DIR/a.h)", "-DDIR=inc", "inc/a.h"},
      {"#include M2S(DIR/a.h)", "-D DIR=inc -D X(x)=#x -D M2S(x)=X(x)", "inc/a.h"},
      {"#include TEXT(my dir/a.h)", "", "my dir/a.h"},
      {"#include TEXT(CAT(v, N).h)", "-DN=2", "v2.h"},
      {"#include TEXT(CAT(, a).h)", "", "a.h"},
      {"#include TEXT2(a.h)", "-Da=b", "a.h"},
      {"#include TEXT(a.h)", "-Da=b", "b.h"},
      {"#define LAST(x, ...) #__VA_ARGS__\n#include LAST(1, b.h)", "", "b.h"},
      {"#if X\n#define H \"a.h\"\n#else\n#define H \"b.h\"\n#endif\n#include H", "", "a.h b.h"},
      {"#undef DIR\n#define DIR .\n#include TEXT(DIR/a.h)", "-DDIR=inc", "./a.h inc/a.h"},
      {"#include TEXT(defines.h)\n#include NEXT", "", "b.h defines.h"},
      {"#ifdef USER_HEADER\n#include USER_HEADER\n#endif", "", ""},
      {"#if __has_include(TEXT(DIR/b.h))\n#endif", "-DDIR=inc", "inc/b.h"},
      {"#define HAS __has_include\n#if __OPENCL_VERSION__ && HAS(<a.h>)\n#endif", "", "a.h"},
      {"#define HAS(x) __has_include(<x>)\n#define B HAS(b.h)\n#if 0\n#elif B\n#endif", "", "b.h"},
      {"#ifndef __has_include\n#define __has_include(x) 0\n#endif", "", ""},
  }));
  CAPTURE(source, options);
  CHECK(Folder().headers(source, options) == headers);
}

TEST_CASE("a word of a computed name counts as the compiler may have defined it too") {
  const Folder folder;
  for (const char* name : {"linux/log.h", "1/log.h", "linux/_cl_log.h"}) {
    folder.scratch.write(name, "");
  }
  CHECK(folder.headers("#include TEXT(linux/log.h)") == "1/log.h linux/_cl_log.h linux/log.h");
}

TEST_CASE("a folder may be named as a compiler's macro could be") {
  const std::string name = GENERATE("__w", "_MEI1234", "_", "GPU_tools", "CL_kernels");
  const Folder folder;
  folder.scratch.write(name + "/a.h", "");
  CHECK(folder.headers("#include TEXT(DIR/a.h)", "-DDIR=" + name) == name + "/a.h");
  CHECK_THROWS_WITH(folder.headers("#if __has_include(TEXT(DIR/b.h))\n#endif", "-DDIR=" + name),
                    contains("means by " + name));
  folder.scratch.write("1/a.h", "");
  CHECK_THAT(folder.headers("#include TEXT(DIR/a.h)", "-DDIR=" + name), contains("1/a.h"));
}

TEST_CASE("a name that cannot be computed for sure is refused") {
  const auto [source, reason] = GENERATE(table<std::string, std::string>({
      {"#include __FILE__", "means by __FILE__"},
      {"#include TEXT(CAT(v, __OPENCL_VERSION__).h)", "means by __OPENCL_VERSION__"},
      {"#include TEXT(CL_VERSION_1_2/a.h)", "means by CL_VERSION_1_2"},
      {"#include TEXT(SOME_COMPILERS_MACRO/a.h)", "does not exist"},
      {"#define a a\n#include TEXT(a.h)", "refers to itself"},
      {"#define F(...) __VA_OPT__(<a.h>)\n#include F(1)", "optional arguments"},
      {"#define \u00e9 inc\n#include TEXT(\u00e9/a.h)", "unusual character"},
      {"#if CAT(__has_, include)(<a.h>)\n#endif", "paste __has_include"},
  }));
  CAPTURE(source);
  CHECK_THROWS_WITH(Folder().headers(source), contains(reason));
}

TEST_CASE("macros that expand without end are refused") {
  std::string doubling = "#define M0 x\n";
  std::string choosing;
  std::string all;
  for (int index = 0; index < 60; ++index) {
    doubling += concat("#define M", index + 1, " M", index, " M", index, '\n');
    choosing += concat("#define C", index, '\n');
    all += concat(" C", index);
  }
  const Folder folder;
  CHECK_THROWS_WITH(folder.headers(doubling + "#include TEXT(M60)"), contains("too many ways"));
  CHECK_THROWS_WITH(folder.headers(choosing + "#include" + all), contains("too many ways"));
  CHECK_THROWS_WITH(
      folder.headers(concat(doubling, "#if ", std::string(100'000, '('), "\n__DATE__\n#endif")),
      contains("__DATE__"));
}

TEST_CASE("the date is harmless where the compiler cannot come to it") {
  const auto [source, options] = GENERATE(table<std::string, std::string>({
      {"#define BUILT __DATE__\n#define STAMP BUILT __TIME__", ""},
      {"", "-DNOW=__TIME__"},
      {"#if 0\n__DATE__\n#embed <a>\n#include __FILE__\n#endif", ""},
      {"#if 1\n#elif __has_embed(<a>)\n#else\n__DATE__\n#endif", ""},
      {"#ifdef DEBUG\n__DATE__\n#endif", ""},
      {"#ifndef NDEBUG\n__DATE__\n#endif", "-DNDEBUG"},
      {"#if defined(A) || (LEVEL > 2 && !QUIET)\n__DATE__\n#endif", "-DLEVEL=2"},
      {"#define DEBUG 0\n#if DEBUG && __AMD__\n__DATE__\n#endif", ""},
      {"#ifndef __OPENCL_VERSION__\n#include \"dated.h\"\n#endif", ""},
      {"#if defined __CUDACC__ || defined __cplusplus\n__DATE__\n#endif", "-cl-std=CL3.0"},
      {"#ifdef DEBUG\n#define LOG __DATE__\n#else\n#define LOG\n#endif\nLOG", ""},
      {"#ifdef VERBOSE\n#define DEBUG\n#endif\n#ifdef DEBUG\n__DATE__\n#endif", ""},
      {"#ifndef BUILT\n#define BUILT __DATE__\n#endif\nBUILT", "-DBUILT=1"},
      {"#if defined(__DATE__)\n#ifdef __TIME__\n#endif\n#endif", ""},
      {"__DATE__", "-D__DATE__=0"},
  }));
  CAPTURE(source, options);
  CHECK_NOTHROW(Folder().tracked(source, options));
}

TEST_CASE("the date is refused wherever the compiler may come to it") {
  const auto [source, options] = GENERATE(table<std::string, std::string>({
      {"#define BUILT __DATE__\n#define STAMP BUILT\nSTAMP", ""},
      {"#define BUILT __DATE__\nCAT(BU, ILT)", ""},
      {"#define AT6 __DATE__\nCAT(AT, __LINE__)", ""},
      {"CAT(__DA, TE__)", ""},
      {"NOW", "-DNOW=\"__DATE__\""},
      {"#if 0\n#else\n__DATE__\n#endif", ""},
      {"#ifdef DEBUG\n__DATE__\n#endif", "-DDEBUG"},
      {"#ifdef DEBUG\n__DATE__\n#endif", "-DA=\"x -DDEBUG y\""},
      {"#include <defines.h>\n#ifdef DEBUG\n#include <dated.h>\n#endif", ""},
      {"#ifndef NDEBUG\n__DATE__\n#endif", "-DNDEBUG -UNDEBUG"},
      {"#ifndef NDEBUG\n__DATE__\n#endif", "-DA\n-DNDEBUG"},
      {"#ifndef NDEBUG\n__DATE__\n#endif", "-DA=\"x -DNDEBUG y\""},
      {"#undef NDEBUG\n#ifndef NDEBUG\n__DATE__\n#endif", "-DNDEBUG"},
      {"#ifdef cl_khr_fp64\n__DATE__\n#endif", ""},
      {"#if CL_VERSION_1_2 > 1\n__DATE__\n#endif", ""},
      {"#ifdef __cplusplus\n__DATE__\n#endif", "-cl-std=CLC++"},
      {"#if __cplusplus > 1\n__DATE__\n#endif", "-x clc++"},
      {"#ifndef __cplusplus\n__DATE__\n#endif", "-I c++"},
      {"#ifdef GPU_PI\n__DATE__\n#endif", ""},
      {"#ifdef NVCL_EXPAND_V1\n__DATE__\n#endif", ""},
      {"#ifdef GEN_ADDR\n__DATE__\n#endif", ""},
      {"#define X 1 || 1\n#if 0 && X\n__DATE__\n#endif", ""},
      {"#if 0 + 1\n__DATE__\n#endif", ""},
      {"#if 010 == 8\n__DATE__\n#endif", ""},
      {"#if 0\n#elifndef X\n__DATE__\n#endif", ""},
      {"#if 0\nprose #if 1\n#endif\n__DATE__", ""},
      {"#if 0\n?\?=endif\n__DATE__\n?\?=if 0\n#endif", ""},
  }));
  CAPTURE(source, options);
  CHECK_THROWS_AS(Folder().tracked(source, options), Untrackable);
}

TEST_CASE("a setting's macros may not lead where the key does not") {
  const Folder folder;
  const auto reason = [&](std::string_view source, const std::string& options, const char* value) {
    return why_setting_untracks(folder.tracked(source, options), {"SOME_OPTIONS", value});
  };
  CHECK(reason("#include \"a.h\"", "", "-DDIR=inc").empty());
  CHECK_THAT(reason("#include TEXT(DIR/a.h)", "-DDIR=.", "-DDIR=inc"), contains("inc/a.h"));
  CHECK_THAT(reason("#ifdef DEBUG\n__DATE__\n#endif", "", "-DDEBUG"), contains("__DATE__"));
  CHECK_THAT(reason("#ifndef NDEBUG\n__DATE__\n#endif", "-DNDEBUG", "-w"), contains("__DATE__"));
  CHECK_THAT(reason("", "", "-Iinc"), contains("read files"));
}

} // namespace syclcache::test
