// The completions in the real shells, and the help and the manual against the table of verbs.
#include "cli_fixture.hpp"

#include <algorithm>

namespace syclcache::test {
namespace {

/// What is typed after "syclcache ", and what its last word is after a tab.
const std::pair<std::string, std::string> completions[] = {
    {"pru", "prune"},
    {"--vers", "--version"},
    {"--dir fol", "folder"},
    {"--dir folder veri", "verify"},
    {"--dir=folder verify --rep", "--repair"},
    {"clear --rep", "--rep"},
    {"prune --max-size fi", "fi"},
    {"prune --max-size 1G --dry", "--dry-run"},
    {"list --sort bu", "build-time"},
    {"list --api=le", "--api=level_zero"},
    {"list --dir f", "folder"},
    {"clear --layout dp", "dpcpp"},
    {"stats fi", "fi"},
    {"list fi", "file.cl"},
    {"precompile --target intel_gpu_bmg_g2", "intel_gpu_bmg_g21"},
    {"precompile --target intel_gpu_pvc,nat", "intel_gpu_pvc,native"},
    {"precompile -j 2 --spec-constant 1=2 other.cl fi", "file.cl"},
    {"inspect --target nat", "nat"},
    {"inspect fi", "file.cl"},
    {"completions z", "zsh"},
    {"run --summ", "--summary"},
    {"run -- sha512s", "sha512sum"},
    {"run --dir folder sha512s", "sha512sum"},
    {"run --remote https://me@host:8443/path --no-pu", "--no-push"},
    {"run --remote=s3://bucket --remote-wait 5s -- sha512s", "sha512sum"},
    {"run --summary -- cat fi", "file.cl"},
    {"run cat --summ", "--summ"},
    {"run -- syclcache cle", "clear"},
};

struct Terminal : Cache {
  std::string script;
  std::string place = scratch.folder("place");

  explicit Terminal(const std::string& shell) {
    need_installed("/usr/bin/" + shell);
    script =
        scratch.write("functions/_syclcache", expect_success(cli("completions", {shell})).output);
    scratch.write("place/file.cl", "");
    scratch.folder("place/folder");
  }

  /// Types each line with a tab into the interactive shell, where the command notes its last word.
  std::vector<std::string> last_words_in(const std::string& shell, const std::string& setup) const {
    std::string keys = concat("cd ", place, "; ", setup,
                              "; syclcache() { printf '%s\\n' \"${@: -1}\" >>../words; }\n");
    for (const auto& [typed, expected] : completions) {
      keys += concat("syclcache ", typed, "\t\n");
    }
    test::run_ok(
        clean_command(scratch, {"sh", "-c", R"(TERM=vt100 script -qec "$0" /dev/null <"$1")", shell,
                                scratch.write("keys", keys + "exit\n")}));
    return split(read_file(scratch / "words"), "\n");
  }

  std::vector<std::string> last_words_in_fish() const {
    Arguments arguments = {"fish", "--no-config", "-c", R"(
      set fish_complete_path
      cd $argv[1]; source $argv[2]
      for typed in $argv[3..]
        set -l word (string split ' ' -- $typed)[-1]
        # It also offers words that only contain the typed one, after those that start with it.
        set -l offers (complete -C "syclcache $typed" | string split -f 1 \t | string match -- "$word*")
        test (count $offers) = 1; and echo $offers; or echo $word
      end)", "--", place, script};
    for (const auto& [typed, expected] : completions) {
      arguments.push_back(typed);
    }
    const os::ProcessResult result = test::run_ok(clean_command(scratch, arguments));
    CHECK(result.errors.empty());
    return split(result.output, "\n");
  }
};

void check_completed(const std::vector<std::string>& words) {
  REQUIRE(words.size() == std::size(completions));
  auto word = words.begin();
  for (const auto& [typed, expected] : completions) {
    INFO(typed);
    CHECK(split(*word++, "/").at(0) == expected);
  }
}

/// The first word of each line below a heading of the help, up to the next empty line.
std::vector<std::string> listed_under(const std::string& heading, const std::string& help) {
  const std::size_t start = help.find(heading + ":\n");
  REQUIRE(start != std::string::npos);
  std::vector<std::string> terms;
  for (const auto& line : split(help.substr(start, help.find("\n\n", start) - start), "\n")) {
    if (line.starts_with("  ")) {
      terms.push_back(split(line, " ,").at(0));
    }
  }
  return terms;
}

} // namespace

TEST_CASE("bash completes verbs, options, values and commands") {
  const std::string library = "/usr/share/bash-completion/bash_completion";
  need_installed(library);
  const Terminal terminal("bash");
  check_completed(
      terminal.last_words_in("bash --norc", concat(". ", library, "; . ", terminal.script)));
}

TEST_CASE("zsh completes verbs, options, values and commands") {
  const Terminal terminal("zsh");
  check_completed(
      terminal.last_words_in("zsh -f", concat("fpath=(", terminal.scratch / "functions",
                                              " $fpath); autoload compinit; compinit -D -u")));
}

TEST_CASE("fish completes verbs, options, values and commands") {
  check_completed(Terminal("fish").last_words_in_fish());
}

TEST_CASE("Every verb has examples, and it and its options are in the manual") {
  const Cache cache;
  const std::string manual = read_file(concat(paths::source_dir, "/man/syclcache.1.md"));
  const std::string common = manual.substr(0, manual.find("\n# VERBS"));
  const auto verbs = listed_under("Verbs", run_script(cache, R"("$0" --help)").output);
  REQUIRE(std::count(verbs.begin(), verbs.end(), "precompile") == 1);
  for (const std::string& verb : verbs) {
    CAPTURE(verb);
    const std::string help = expect_success(cache.cli(verb, {"--help"})).output;
    CHECK_FALSE(listed_under("Examples", help).empty());
    const std::size_t start =
        std::min(manual.find("\n## " + verb + ' '), manual.find("\n## " + verb + '\n'));
    REQUIRE(start != std::string::npos);
    const auto words =
        split(common + manual.substr(start, manual.find("\n#", start + 1) - start), " \n*[]`,");
    for (const std::string& option : listed_under("Options", help)) {
      CAPTURE(option);
      CHECK(std::count(words.begin(), words.end(), option) > 0);
    }
  }
}

TEST_CASE("Each order that is offered for list is one that it takes") {
  const Cache cache;
  const std::string script = expect_success(cache.cli("completions", {"bash"})).output;
  const std::string orders = split(script.substr(script.find("'list --sort'")), "'").at(2);
  CHECK_THAT(cache.cli("list", {"--sort", "none"}).errors,
             contains(concat("one of ", join(split(orders, " "), ", "), '.')));
  CHECK_THAT(cache.cli("completions", {"csh"}).errors, contains("bash, zsh, fish"));
}

} // namespace syclcache::test
