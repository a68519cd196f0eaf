// The headers that OpenCL C source includes are part of the key, by their content.
#include "os/text.hpp"
#include "support/answers.hpp"
#include "support/catch.hpp"
#include "support/client.hpp"
#include "support/observation.hpp"

namespace syclcache::test {
namespace {

std::string value_header(int value) {
  return concat("#define VALUE ", value, '\n');
}

/// A kernel that adds VALUE.
struct Project {
  Stack stack;
  Cache cache;
  const Scratch& files = cache.scratch;
  std::string source;
  std::string options;
  std::string working_directory = files.path();

  Project(Stack driver, std::string_view preamble, std::string build_options = {})
      : stack(std::move(driver)),
        source(files.write("kernel.cl",
                           concat(preamble, "\nkernel void compute(global uint* out) {\n",
                                  "  out[get_global_id(0)] = get_global_id(0) + VALUE;\n}\n"))),
        options(std::move(build_options)) {
    cache.variables["SYCLCACHE_LOG"] = "info";
  }

  Arguments program() const { return client({"--options", options, source}); }

  /// Returns the log.
  std::string check_run(int value, const std::string& verdict) const {
    os::Command command = cache.run_command(stack, program());
    command.working_directory = working_directory;
    const Observation seen = observe(cache, command);
    CAPTURE(options, seen.result);
    CHECK(seen.result.output == result_line(value));
    CHECK(seen.verdict() == verdict);
    return seen.result.errors;
  }
};

} // namespace

TEST_CASE("an edited header is a miss, even with the same size and time") {
  const Project project(each_stack_that_runs_kernels(), "#include \"value.h\"", "-I include");
  const std::string header = project.files.write("include/value.h", value_header(1));
  project.check_run(1, "stored");
  project.check_run(1, "hit");

  const std::string edited = project.files.write("edited.h", value_header(2));
  run_ok(clean_command(project.files, {"touch", "--reference", header, edited}));
  run_ok(clean_command(project.files, {"cp", "--preserve=timestamps", edited, header}));
  project.check_run(2, "stored");
  CHECK(why_it_missed(project.cache) == "differs: header include/value.h changed");

  write_file(header, value_header(1));
  project.check_run(1, "hit");
}

TEST_CASE("an edited header that only another header includes is a miss") {
  const Project project(each_stack_that_runs_kernels(), "#include <library/outer.h>", "-Iinclude");
  project.files.write("include/library/outer.h", "#include \"detail/middle.h\"\n");
  project.files.write("include/library/detail/middle.h", "#include \"../inner.h\"\n");
  const std::string inner = project.files.write("include/library/inner.h", value_header(1));
  project.check_run(1, "stored");

  project.files.write("include/library/unused.h", value_header(9));
  project.check_run(1, "hit");

  write_file(inner, value_header(2));
  project.check_run(2, "stored");
  CHECK(why_it_missed(project.cache) ==
        "differs: header include/library/detail/../inner.h changed");
}

TEST_CASE("a new header in an earlier -I folder is a miss") {
  Project project(each_stack_that_runs_kernels(), "#include <value.h>", "-I first -I second");
  project.files.folder("first");
  project.files.write("second/value.h", value_header(2));
  project.check_run(2, "stored");
  project.check_run(2, "hit");

  project.files.write("first/value.h", value_header(1));
  project.check_run(1, "stored");
  CHECK(why_it_missed(project.cache) ==
        "differs: header second/value.h is now shadowed by first/value.h");

  project.options = "-I second -I first";
  project.check_run(2, "stored");
}

TEST_CASE("a header that is reached from another working folder is a miss") {
  Project project(each_stack_that_runs_kernels(), "#include \"value.h\"", "-I .");
  const auto work_in = [&project](const std::string& folder, int value) {
    project.files.write(folder + "/value.h", value_header(value));
    project.working_directory = project.files / folder;
  };
  work_in("one", 1);
  project.check_run(1, "stored");
  work_in("two", 2);
  project.check_run(2, "stored");
  CHECK(why_it_missed(project.cache) ==
        concat("differs: header value.h differs, and is reached from another working folder: ",
               project.files / "one", " -> ", project.files / "two"));
  work_in("like-one", 1);
  project.check_run(1, "hit");
}

TEST_CASE("a header in the working folder is named once, however -I spells that folder") {
  Project project(Stack::pocl(), "#include \"value.h\"");
  const std::string folder = project.files.path();
  project.options = "-I " + Arguments{".", folder, folder + '/'}.at(GENERATE(0U, 1U, 2U));
  project.files.write("value.h", value_header(1));
  project.check_run(1, "stored");
  project.files.write("value.h", value_header(2));
  project.check_run(2, "stored");
  CHECK(why_it_missed(project.cache) == "differs: header value.h changed");
}

TEST_CASE("a header that appears where __has_include looks is a miss") {
  const Project project(each_stack_that_runs_kernels(),
                        "#if __has_include(<value.h>)\n#include <value.h>\n#else\n" +
                            value_header(1) + "#endif",
                        "-I include");
  project.files.folder("include");
  project.check_run(1, "stored");
  project.check_run(1, "hit");
  project.files.write("include/value.h", value_header(2));
  project.check_run(2, "stored");
}

TEST_CASE("an edited header in a folder with a space in its name is a miss") {
  // PoCL 3.1 has no way to name such a folder.
  const Project project(Stack::intel_cpu(), "#include <value.h>", "-I \"with space\"");
  project.files.write("with space/value.h", value_header(1));
  project.check_run(1, "stored");
  project.check_run(1, "hit");
  project.files.write("with space/value.h", value_header(2));
  project.check_run(2, "stored");
}

TEST_CASE("a folder in quotes, which some drivers do not find, differs from one without") {
  Project project(each_stack_that_runs_kernels(), "#include <value.h>", "-I first -I second");
  project.files.write("first/value.h", value_header(1));
  project.files.write("second/value.h", value_header(2));
  project.check_run(1, "stored");

  project.options = "-I \"first\" -I second";
  const os::Command bare = project.stack.wrap(clean_command(project.files, project.program()));
  CHECK(project.cache.run_ok(project.stack, project.program()).output == run_ok(bare).output);
}

TEST_CASE("an edited header beside the file that -s names is a miss") {
  const Project project(Stack::intel_cpu(), "#include \"value.h\"", "-s kernels/kernel.cl");
  const std::string header = project.files.write("kernels/value.h", value_header(1));
  project.check_run(1, "stored");
  project.check_run(1, "hit");
  write_file(header, value_header(2));
  project.check_run(2, "stored");
}

TEST_CASE("what looks like a comment in a #warning hides no header") {
  const Project project(Stack::pocl(), "#warning see include/*\n#include <value.h>\n/* */",
                        "-I include");
  for (const int value : {1, 2}) {
    project.files.write("include/value.h", value_header(value));
    CHECK_THAT(project.check_run(value, "uncacheable"), contains("#warning"));
  }
}

// None of the drivers here has the option.
TEST_CASE("a header that -include names is in the key, and the driver's answer is kept") {
  Project project(each_stack_that_runs_kernels(), "");
  const std::string header = project.files.write("forced.h", value_header(1));
  project.options = "-include " + header;
  project.cache.variables["SYCLCACHE_LOG"] = "debug";
  const os::ProcessResult bare = run_bare(project.stack, project.program());
  const os::ProcessResult cached = run(project.cache.run_command(project.stack, project.program()));
  CHECK(cached.status == bare.status);
  CHECK(cached.output == bare.output);
  CHECK_THAT(cached.errors, contains(concat("header.", header, " = ")));
}

TEST_CASE("an edited header whose name a macro makes is a miss") {
  Project project(each_stack_that_runs_kernels(), "#include TEXT(FOLDER/value.h)");
  project.options =
      concat("-D FOLDER=", project.files / "kernels", " -D TEXT2(x)=#x -D TEXT(x)=TEXT2(x)");
  project.files.write("kernels/value.h", "#define NEXT TEXT(FOLDER/next.h)\n#include NEXT\n");
  project.files.write("kernels/next.h", value_header(1));
  project.check_run(1, "stored");
  project.check_run(1, "hit");
  project.files.write("kernels/next.h", value_header(2));
  project.check_run(2, "stored");
  CHECK_THAT(why_it_missed(project.cache), contains("kernels/next.h changed"));
}

TEST_CASE("a name that only the compiler can compute is uncacheable, and the log says so") {
  const Project project(Stack::intel_cpu(),
                        "#define HEADER <__OPENCL_C_VERSION__/value.h>\n#include HEADER",
                        "-cl-std=CL1.2 -I include");
  for (const int value : {1, 2}) {
    project.files.write("include/120/value.h", value_header(value));
    CHECK_THAT(project.check_run(value, "uncacheable"), contains("__OPENCL_C_VERSION__"));
  }
  CHECK(latest_miss(project.cache)["cause"].text() == "uncacheable");
  CHECK_THAT(why_it_missed(project.cache), contains("__OPENCL_C_VERSION__"));
  CHECK(project.cache.entries().empty());
}

TEST_CASE("a setting that chooses another header through a macro is uncacheable") {
  Project project(Stack::pocl(),
                  "#ifndef HEADER\n#define HEADER <usual.h>\n#endif\n#include HEADER", "-I .");
  project.files.write("usual.h", value_header(9));
  project.cache.variables["POCL_EXTRA_BUILD_FLAGS"] = "-DHEADER=<other.h>";
  for (const int value : {1, 2}) {
    project.files.write("other.h", value_header(value));
    project.check_run(value, "uncacheable");
  }
}

TEST_CASE("a header is tracked however its folder is spelt") {
  const auto [stack, options, folder] = GENERATE(table<Stack, std::string, std::string>({
      {Stack::intel_cpu(), "\"-s\" original/kernel.cl", "original"},
      {Stack::intel_cpu(), "-I \"a b\"/c", "a b/c"},
      {Stack::intel_cpu(), "-I o'brien", "o'brien"},
      {Stack::pocl(), "-I o'brien -DA", "o'brien"},
  }));
  const Project project(stack, "#include \"value.h\"", options);
  project.files.write(folder + "/value.h", value_header(1));
  project.check_run(1, "stored");
  project.check_run(1, "hit");
  project.files.write(folder + "/value.h", value_header(2));
  project.check_run(2, "stored");
}

TEST_CASE("the date is cached until an option makes the compiler come to it") {
  Project project(Stack::intel_cpu(), "#define BUILT __DATE__\n#ifdef DATED\n"
                                      "#define VALUE sizeof BUILT\n#else\n#define VALUE 1\n#endif");
  project.check_run(1, "stored");
  project.check_run(1, "hit");
  project.options = "-DDATED";
  project.check_run(sizeof "Jan  1 2000", "uncacheable");
}

TEST_CASE("__TIME__ in a header is uncacheable, and the log names both") {
  const Project project(each_stack_that_runs_kernels(), "#include <clock.h>", "-I include");
  project.files.write("include/clock.h", "#define VALUE sizeof(__TIME__)\n");
  const std::string log = project.check_run(sizeof "12:00:00", "uncacheable");
  CHECK_THAT(log, contains("__TIME__"));
  CHECK_THAT(log, contains("clock.h"));
  CHECK(project.cache.entries().empty());
}

} // namespace syclcache::test
