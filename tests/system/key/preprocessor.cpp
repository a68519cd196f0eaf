// What syclcache works out about macros is held to what real compilers do.
#include "os/text.hpp"
#include "source/headers.hpp"
#include "source/macros.hpp"
#include "support/catch.hpp"
#include "support/client.hpp"
#include "support/observation.hpp"
#include "support/paths.hpp"
#include "support/random.hpp"

#include <filesystem>
#include <set>

namespace syclcache::test {
namespace {

namespace fs = std::filesystem;

/// Adds the names that follow "#define " or "-D" in a file, and that compilers are not known to
/// define.
void add_unexpected_macros(const std::string& path, std::set<std::string>& names) {
  const std::string bytes = read_file(path);
  for (const std::string_view mark : {"define ", "-D"}) {
    for (auto at = bytes.find(mark); at != std::string::npos; at = bytes.find(mark, at + 1)) {
      const auto start = bytes.begin() + static_cast<std::ptrdiff_t>(at + mark.size());
      const std::string name(start, std::find_if(start, bytes.end(), [](unsigned char next) {
                               return std::isalnum(next) == 0 && next != '_';
                             }));
      if (!name.empty() && std::isdigit(name.front()) == 0 &&
          how_predefined(name) == Predefined::No) {
        names.insert(name);
      }
    }
  }
}

/// Writes source full of directives, of which much is valid.
class SourceWriter {
public:
  explicit SourceWriter(Random& random) : random_(random) {}

  std::string lines(int depth) {
    std::string text;
    for (auto count = random_.below(depth == 0 ? 9 : 3); count > 0; --count) {
      text += line(depth) + '\n';
    }
    return text;
  }

  std::string macro() { return any({"A", "B", "C", "AB"}); }

  std::string value() {
    return any({"0", "1", "2", "a", "b", macro(), "__DATE__", "(1)", "1||1", "CAT(A,B)", "<a.h>"});
  }

private:
  std::string any(const std::vector<std::string>& choices) { return random_.pick(choices); }

  std::string condition(int depth) {
    if (depth > 1 || random_.one_in(2)) {
      return any({macro(), "defined " + macro(), "!defined(" + macro() + ')', "0", "1"});
    }
    const std::string left = condition(depth + 1);
    const std::string how = any({" && ", " || ", " == ", " != ", " < ", " >= ", " - "});
    return any({"", "!"}) + '(' + left + how + condition(depth + 1) + ')';
  }

  std::string name() {
    return any({macro(), "TEXT(" + macro() + ".h)", "TEXT(CAT(" + macro() + ",).h)",
                "TEXT(" + macro() + "/../b.h)", "\"a.h\""});
  }

  std::string line(int depth) {
    switch (random_.below(depth < 2 ? 10 : 7)) {
    case 0:
    case 1:
    case 2:
      return "#undef " + defined_.assign(macro()) + "\n#define " + defined_ + ' ' + value();
    case 3:
      return "#include " + name();
    case 4:
      return any({"#undef " + macro(), "#if __has_include(" + name() + ")\n#endif"});
    case 5:
    case 6:
      return any({macro(), "CAT(A,B)", "/* \n#endif */", "// \\\n#else", "__DATE__"});
    default:
      const std::string start =
          any({"#if " + condition(0), "#ifdef " + macro(), "#ifndef " + macro()});
      const std::string middle = any({"", "#else\n", "#elif " + condition(0) + '\n'});
      return start + '\n' + lines(depth + 1) + middle + lines(depth + 1) + "#endif";
    }
  }

  Random& random_;
  std::string defined_;
};

} // namespace

TEST_CASE("a compiler defines no macro that syclcache takes to be undefined") {
  const std::string rig = paths::rig_dir;
  const std::string libraries = "/usr/lib/x86_64-linux-gnu";
  const auto [stack, folder, prefixes] = GENERATE_REF(table<Stack, std::string, Arguments>({
      {Stack::pocl(), "/usr/share/pocl/include", {""}},
      {Stack::current_pocl(), rig + "/pocl/share/pocl/include", {""}},
      {Stack::intel_cpu(), rig + "/dpcpp/lib/intel-ocl-cpu", {"libcommon_clang"}},
      {Stack::debian12_gpu("dg2"), libraries, {"libopencl-clang", "libigdfcl"}},
      {Stack::sid_gpu("dg2"), rig + "/sid" + libraries, {"libopencl-clang", "libigdfcl"}},
  }));
  CAPTURE(folder);
  std::set<std::string> names;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    const auto starts = [name = file.path().filename().string()](const std::string& prefix) {
      return name.starts_with(prefix);
    };
    if (file.is_regular_file() && !file.is_symlink() && std::ranges::any_of(prefixes, starts)) {
      add_unexpected_macros(file.path().string(), names);
    }
  }
  REQUIRE_FALSE(names.empty());
  names.insert(std::begin(macros_of_other_languages), std::end(macros_of_other_languages));
  std::string source;
  for (const std::string& name : names) {
    source += concat("#ifdef ", name, "\n#error ", name, " is defined\n#endif\n");
  }
  const Scratch scratch;
  const std::string path = scratch.write("probe.cl", source + read_file(write_kernel(scratch, 1)));
  for (const char* options : {"", "-cl-std=CL3.0"}) {
    const os::ProcessResult result =
        run_bare(stack, client({"--build-only", "--options", options, path}));
    CAPTURE(result);
    CHECK(result.status == 0);
  }
}

TEST_CASE("random source that is accepted uses no date and no other header, as Clang sees it") {
  const std::string clang = "/usr/bin/clang-15";
  need_installed(clang);
  Random random;
  SourceWriter writer(random);
  const Scratch scratch;
  for (const char* name : {"0", "1", "2", "b", "A", "B", "C", "AB"}) {
    scratch.write(concat(name, ".h"), concat("// ", name));
    scratch.folder(name);
  }
  const int wanted = is_long_mode() ? 5000 : 60;
  int compared = 0;
  for (int attempt = 0; compared < wanted && attempt < 20 * wanted; ++attempt) {
    fs::remove(scratch / "a.h");
    scratch.write("a.h", "#pragma once\n" + writer.lines(1));
    const std::string source = "#define TEXT2(x) #x\n#define TEXT(x) TEXT2(x)\n"
                               "#define CAT2(x, y) x##y\n#define CAT(x, y) CAT2(x, y)\n" +
                               writer.lines(0);
    const std::string option = "-D" + writer.macro() + '=' + writer.value();
    BuildRequest request{.image = Image::owning(ImageFormat::Source, source),
                         .options = option,
                         .working_folder = scratch / ""};
    try {
      track_headers(request);
    } catch (const Untrackable&) {
      continue;
    }
    os::Command command = clean_command(scratch, {clang, "-cc1", "-x", "cl", "-E", "-Wdate-time",
                                                  "-I.", option, "-dependency-file", "read", "-MT",
                                                  "read:", scratch.write("source.cl", source)});
    command.working_directory = scratch.path();
    const os::ProcessResult result = run(command);
    if (result.status != 0) {
      continue;
    }
    ++compared;
    CAPTURE(source, option, read_file(scratch / "a.h"));
    CHECK_THAT(result.errors, !contains("date-time"));
    for (const std::string& path : split(read_file(scratch / "read"), " \\\n")) {
      const auto is_it = [&](const Header& header) {
        return fs::equivalent(scratch / header.name, fs::path(scratch.path()) / path);
      };
      CAPTURE(path);
      CHECK((!path.ends_with(".h") || std::ranges::any_of(request.headers, is_it)));
    }
  }
  CHECK(compared == wanted);
}

} // namespace syclcache::test
