// The library as other projects get it: installed, or through FetchContent.
#include "os/text.hpp"
#include "support/binary.hpp"
#include "support/catch.hpp"
#include "support/paths.hpp"
#include "support/sanitizers.hpp"
#include "support/stack.hpp"

#include <cstdio>

namespace syclcache::test {
namespace {

std::string source(std::string_view name) {
  return concat(paths::source_dir, '/', name);
}

/// A project outside the checkout.
struct Project {
  Scratch scratch;
  std::string folder = scratch.folder("project");
  std::string build = scratch / "build";

  os::Command command(Arguments arguments) const {
    return clean_command(scratch, std::move(arguments));
  }

  std::string output_of(Arguments arguments) const {
    return run_ok(command(std::move(arguments))).output;
  }

  void take(std::string_view name) const { output_of({"cp", "-r", source(name), folder}); }

  os::ProcessResult configure(const Arguments& definitions) const {
    Arguments arguments = {paths::cmake, "-S", folder, "-B", build};
    arguments.insert(arguments.end(), definitions.begin(), definitions.end());
    return run(command(arguments));
  }

  /// Building the whole library on a loaded machine can outlast the usual patience, so only CTest's
  /// limit applies.
  void make() const {
    expect_success(
        os::ChildProcess(command({paths::cmake, "--build", build, "--parallel", "2"})).wait());
  }
};

/// It is moved after it was installed, so no path in it can be absolute.
struct Installation {
  Scratch scratch;
  std::string prefix = scratch / "moved";

  Installation() {
    const std::string first = scratch / "first";
    for (const char* component : {"syclcache_library", "syclcache_development"}) {
      run_ok(clean_command(scratch, {paths::cmake, "--install", paths::build_dir, "--prefix", first,
                                     "--component", component}));
    }
    REQUIRE(std::rename(first.c_str(), prefix.c_str()) == 0);
  }

  std::string folder_of(const std::string& name) const {
    for (const std::string& file : files_under(prefix)) {
      if (file.ends_with('/' + name)) {
        return concat(prefix, '/', file.substr(0, file.rfind('/')));
      }
    }
    throw std::runtime_error(name + " was not installed");
  }

  os::ProcessResult configure(const Project& project, Arguments definitions) const {
    project.take("tests/programs/capi/installed/.");
    definitions.push_back("-DCMAKE_PREFIX_PATH=" + prefix);
    return project.configure(definitions);
  }
};

/// Commits the files as they are now, so the checkout need not be a repository itself.
std::string make_repository(const Project& project) {
  need_installed("/usr/bin/git");
  const std::string folder = project.scratch.folder("repository");
  for (const char* name : {"CMakeLists.txt", "apps", "libsyclcache", "man", "scripts", "tests"}) {
    project.output_of({"cp", "-r", source(name), folder});
  }
  project.output_of({"git", "-C", folder, "init", "--initial-branch=main"});
  project.output_of({"git", "-C", folder, "add", "."});
  project.output_of({"git", "-C", folder, "-c", "user.name=Test", "-c",
                     "user.email=test@example.invalid", "commit", "--message=Everything"});
  return "file://" + folder;
}

/// Whether a mangled name is in one of the public headers. Those are in lower case, and the names
/// of internal classes are not.
bool is_public(const std::string& symbol, const std::string& headers) {
  if (symbol.starts_with("syclcache_")) {
    return headers.find(symbol + '(') != std::string::npos;
  }
  const std::string_view scope = "9syclcache";
  const std::size_t start = symbol.find(scope);
  if (start > 5) {
    return false;
  }
  std::size_t digits = 0;
  const std::string rest = symbol.substr(start + scope.size());
  const std::size_t length = std::stoul(rest, &digits);
  const std::string name = rest.substr(digits, length);
  return headers.find("class SYCLCACHE_API " + name + ' ') != std::string::npos ||
         headers.find(' ' + name + '(') != std::string::npos;
}

} // namespace

TEST_CASE("a C++ project finds the installed package, and runs kernels") {
  const Stack stack = Stack::pocl();
  const Installation installation;
  const Project project;
  project.take("apps/example/library_opencl.cpp");
  expect_success(installation.configure(project, {"-Dlanguage=CXX", "-Dsource=library_opencl.cpp",
                                                  "-Dlibraries=OpenCL", "-Dwanted_version=0.1"}));
  project.make();
  CHECK(run_ok(stack.wrap(project.command({project.build + "/user"}))).output ==
        "1024 results correct\n");
}

TEST_CASE("a project that knows only C finds the installed package, unless it is too old") {
  const Installation installation;
  const Project project;
  project.take("tests/programs/capi/own_compiler.c");
  const os::ProcessResult refused = installation.configure(
      project, {"-Dlanguage=C", "-Dsource=own_compiler.c", "-Dwanted_version=99"});
  CHECK_FALSE(refused.succeeded());
  CHECK_THAT(refused.errors, contains("considered but not accepted"));

  expect_success(installation.configure(project, {"-Dwanted_version="}));
  project.make();
  CHECK(run_ok(with_sanitizer_runtimes(project.command({project.build + "/user", "stressed"})))
            .output == "desserts");
}

TEST_CASE("pkg-config gives a C program all that it needs") {
  need_installed("/usr/bin/pkg-config");
  const Installation installation;
  const Project project;
  os::Command query = project.command({"pkg-config", "--cflags", "--libs", "syclcache >= 0.1"});
  query.environment["PKG_CONFIG_LIBDIR"] = installation.folder_of("syclcache.pc");
  Arguments compile = {"cc", "-std=c99", source("tests/programs/capi/own_compiler.c"), "-o",
                       "user"};
  for (const std::string& flag : split(run_ok(query).output, white_space)) {
    compile.push_back(flag);
  }
  project.output_of(compile);

  os::Command user = project.command({project.scratch / "user", "stressed"});
  user.environment["LD_LIBRARY_PATH"] = installation.folder_of("libsyclcache.so");
  CHECK(run_ok(with_sanitizer_runtimes(user)).output == "desserts");
  CHECK(needed_beyond_libc(user.arguments[0]) == Names{"libsyclcache.so.0"});
}

TEST_CASE("FetchContent builds the library alone, and leaves the parent's settings alone",
          "[own-build]") {
  const Project project;
  project.take("tests/programs/capi/fetched/.");
  project.take("tests/programs/capi/own_compiler.c");
  project.take("tests/programs/capi/own_compiler.cpp");
  expect_success(project.configure({"-Drepository=" + make_repository(project)}));
  project.make();
  CHECK(project.output_of({project.build + "/user_c", "stressed"}) == "desserts");
  CHECK(project.output_of({project.build + "/in_cpp/user_cpp", "drawer"}) == "reward");

  CHECK_THAT(read_file(project.build + "/CMakeFiles/user_c.dir/flags.make"),
             contains("\nC_FLAGS = \n") && contains("\nC_DEFINES = \n") && !contains("/src"));
  const std::string ours = project.build + "/_deps/syclcache-build/";
  REQUIRE(exists(ours + "libsyclcache/src/api"));
  for (const char* part : {"apps", "man", "tests", "libsyclcache/src/hook"}) {
    CHECK_FALSE(exists(ours + part));
  }
}

TEST_CASE("the library exports its headers' names, and needs only the C and C++ runtimes",
          "[linkage]") {
  const Installation installation;
  const std::string include = installation.folder_of("syclcache.h");
  std::string headers;
  for (const std::string& header : files_under(include)) {
    headers += read_file(concat(include, '/', header));
  }
  const std::string library = installation.folder_of("libsyclcache.so") + "/libsyclcache.so";
  CHECK(needed_beyond_libc(library) == Names{"libgcc_s.so.1", "libstdc++.so.6"});

  Names exported;
  for (const std::string& symbol : exported_by(library)) {
    exported.insert(split(symbol, "@").at(0));
  }
  CHECK(exported.erase("SYCLCACHE_0") == 1);
  for (const std::string& symbol : exported) {
    CAPTURE(symbol);
    CHECK(is_public(symbol, headers));
  }
  for (const std::string& word : split(headers, " \n")) {
    if (const std::size_t end = word.find('(');
        word.starts_with("syclcache_") && end != std::string::npos) {
      CAPTURE(word);
      CHECK(exported.contains(word.substr(0, end)));
    }
  }
}

TEST_CASE("each public header compiles alone, and includes only standard ones") {
  const Scratch scratch;
  const std::string include = source("libsyclcache/include");
  const auto compile = [&](const char* compiler, const char* standard, const std::string& file) {
    run_ok(clean_command(scratch, {compiler, standard, "-pedantic", "-Wall", "-Wextra", "-Werror",
                                   "-fsyntax-only", "-I", include, file}));
  };
  const std::vector<std::string> headers = files_under(include);
  REQUIRE_FALSE(headers.empty());
  for (const std::string& header : headers) {
    CAPTURE(header);
    const std::string user = concat("#include <", header, ">\n");
    if (header.ends_with(".h")) {
      compile("cc", "-std=c99", scratch.write("user.c", user));
    }
    compile("c++", header.ends_with(".h") ? "-std=c++11" : "-std=c++20",
            scratch.write("user.cpp", user));

    for (const std::string& line : split(read_file(concat(include, '/', header)), "\n")) {
      if (line.starts_with("#include")) {
        // C++'s own headers have neither a folder nor an extension.
        const std::string name = split(line, "<>\"").at(1);
        CAPTURE(name);
        CHECK((name.starts_with("syclcache/") || name == "stddef.h" || name == "stdint.h" ||
               name.find_first_of("./") == std::string::npos));
      }
    }
  }
}

} // namespace syclcache::test
