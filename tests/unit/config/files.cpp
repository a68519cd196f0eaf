// Tests config files, and the paths in them and in variables.
#include "support/files.hpp"
#include "config/load.hpp"
#include "config/paths.hpp"
#include "os/text.hpp"
#include "support/catch.hpp"

namespace syclcache::test {
namespace {

struct ConfigFolder {
  Scratch scratch;
  std::string file = scratch / "syclcache/config.toml";
  os::Environment variables = {
      {"XDG_CONFIG_HOME", scratch.path()}, {"HOME", "/h"}, {"USER", "ann"}, {"ODD", "$USER"}};

  Configuration load(std::string_view text) const {
    write_file(file, text);
    return load_configuration(variables);
  }
};

std::string printed_value(const Configuration& found, std::string_view name) {
  return std::ranges::find(settings_table(), name, &SettingInfo::name)->print(found.settings);
}

struct TypedSetting {
  std::string text;
  std::string name;
  std::string value;
};

void check_spellings(const ConfigFolder& folder, const std::vector<TypedSetting>& spellings) {
  for (const auto& [text, name, value] : spellings) {
    for (const std::string& whole : {text, concat("\n", text, "\nlease_wait = '7s'\n")}) {
      CAPTURE(whole);
      const Configuration found = folder.load(whole);
      CHECK(join(found.errors, "\n") + join(found.warnings, "\n") == "");
      CHECK(printed_value(found, name) == value);
      CHECK(printed_value(found, "lease_wait") == (whole == text ? "30 min" : "7 s"));
    }
  }
}

} // namespace

TEST_CASE_METHOD(ConfigFolder, "a config file is read as ccache's users type it") {
  check_spellings(*this,
                  {
                      {"max_size = 8GB", "max_size", "8000000000"},
                      {"max_size=1.5 G", "max_size", "1.5 GiB"},
                      {"\t MAX_Size\t=\t2G\t; two", "max_size", "2 GiB"},
                      {"max-size = 2G # two", "max_size", "2 GiB"},
                      {"; it's = a \"comment\n  # [too]\nmode = Read-Only", "mode", "read-only"},
                      {"# old Mac\rmode = off\r", "mode", "off"},
                      {"# caf\xe9\nmode = off", "mode", "off"},
                      {"dir = ~/cache", "dir", "/h/cache"},
                      {"dir = /ann's disk/a#b;c=d\\e ; mine", "dir", "/ann's disk/a#b;c=d\\e"},
                      {"dir = 007", "dir", scratch / "syclcache/007"},
                      {"dir = # the default", "dir", "/h/.cache/syclcache"},
                      {"log_file =", "log_file", ""},
                      {"copy_hits = True", "copy_hits", "on"},
                      {"readonly_dirs = /a:~/b", "readonly_dirs", "/a:/h/b"},
                      {"readonly_dirs = [/a, ; one\n ${HOME}/b c ]", "readonly_dirs", "/a:/h/b c"},
                      {"key_variables = A, B_*", "key_variables", "A:B_*"},
                  });
}

TEST_CASE_METHOD(ConfigFolder, "a config file in TOML means what TOML says") {
  check_spellings(
      *this,
      {
          {"max_size = 1_024#bytes", "max_size", "1 KiB"},
          {"max_size = +0", "max_size", "0 B"},
          {"max_size = 0x8_00", "max_size", "2 KiB"},
          {"max_size = 0o17", "max_size", "15 B"},
          {"max_size = 0b11", "max_size", "3 B"},
          {"copy_hits = true#yes", "copy_hits", "on"},
          {"parts = false", "parts", "off"},
          {"ahead = false", "ahead", "off"},
          {"ahead = true", "ahead", "on"},
          {"ahead = 4", "ahead", "4"},
          {"\"mo\\u0064e\" = \"off\"# it's \"off\"", "mode", "off"},
          {"'mode'='off'", "mode", "off"},
          {R"(dir = "/a #b ;c" # d)", "dir", "/a #b ;c"},
          {R"(dir = "/\"a\\\t\u00e9\u20ac\U0001F600")", "dir", "/\"a\\\t\u00e9\u20ac\U0001F600"},
          {R"(dir = '/a\n"b')", "dir", R"(/a\n"b)"},
          {"dir = \"\"\"\r\n/a\\ \r\n\r\n   /\"b\"\"\"\"", "dir", "/a/\"b\""},
          {"dir = '''/it's\\'''", "dir", "/it's\\"},
          {"readonly_dirs = []", "readonly_dirs", ""},
          {"readonly_dirs = [ # the site's\r\n\"/a],=#\", # one ]\r\n\r\n['/b']\r\n,\r\n] # end",
           "readonly_dirs", "/a],=#:/b"},
          {"key_variables = '''\n[A]\n#B\nmode = off\n'''", "mode", "on"},
          {concat("dir = '/", std::string(3000, 'a'), "'"), "dir", '/' + std::string(3000, 'a')},
      });
}

TEST_CASE_METHOD(ConfigFolder, "a bad line costs that line only, and is named with a remedy") {
  const std::pair<std::string, std::string> cases[] = {
      {"max_size 5G", "Write NAME = VALUE"},
      {"max size = 5G", "Write NAME = VALUE"},
      {"cache.max_size = 5", "Write NAME = VALUE"},
      {"= 5G", "Write NAME = VALUE"},
      {"[cache", "Write NAME = VALUE"},
      {"[cache]", "no sections. Remove"},
      {"max_size = lots", "such as 500M"},
      {"max_size = \"5G", "closing quote"},
      {"max_size = '''5G", "End the text with '''"},
      {"log_file = /a\"", "opening quote"},
      {"log_file = \u201c/a\u201d", "typographic"},
      {"log_file == /a", "cannot start with ="},
      {"log_file = false", "cannot be false"},
      {R"(log_file = "C:\log")", "single quotes"},
      {"log_file = ~bob/log", "your own home"},
      {"log_file = /$ABSENT/log", "ABSENT is not set"},
      {"readonly_dirs = ${ABSENT:-/a}", "Write $NAME"},
      {"readonly_dirs = '/a', '/b'", "write a list as"},
      {"readonly_dirs = /a, /b", "Separate them with ':'"},
      {"readonly_dirs = ['/a'", "] after the last"},
      {"readonly_dirs = ['/a',", "] after the last"},
      {"readonly_dirs = " + std::string(50'000, '['), "] after the last"},
  };
  for (const auto& [line, remedy] : cases) {
    CAPTURE(line.substr(0, 50));
    const Configuration found =
        load(concat("key_variables = [\nA,\n]\n", line, "\nmode = rebuild\nlease_wait = 7s"));
    REQUIRE(found.errors.size() == 1);
    CHECK_THAT(found.errors[0], contains(file + ":4") && contains(remedy));
    CHECK(printed_value(found, "key_variables") == "A");
    CHECK(printed_value(found, "mode") == "rebuild");
    CHECK(printed_value(found, "lease_wait") == "7 s");
    CHECK(printed_value(found, "log_file") + printed_value(found, "readonly_dirs") == "");
  }
}

TEST_CASE_METHOD(ConfigFolder, "of two lines for one setting the last counts, with a warning") {
  const Configuration found = load("max_size = 1G\nMax_Size = 2G");
  CHECK(found.settings.max_size == 2ULL << 30);
  CHECK(found.errors.empty());
  CHECK_THAT(found.warnings.at(0), contains(file + ":2") && contains("line 1"));
}

TEST_CASE_METHOD(ConfigFolder,
                 "a bad root, mode or key never lets a program do more than was meant") {
  const std::pair<std::string, Mode> cases[] = {
      {"dir = /scratch/$ABSENT", Mode::ReadOnly},
      {"dir = \"/private", Mode::ReadOnly},
      {"dir /private\nmode = require-hit", Mode::RequireHit},
      {"dir /private\nmode = rebuild", Mode::Off},
      {"dir /private\nmode = off", Mode::Off},
      {"dir = \"/private\ndir = /mended", Mode::On},
      {"mode = of", Mode::Off},
      {"MODE: read-only", Mode::Off},
      {"key_variables = ['A' 'B']", Mode::Off},
      {std::string("\xff\xfem\0o\0", 6), Mode::Off},
      {"max_size = lots", Mode::On},
  };
  for (const auto& [text, mode] : cases) {
    CAPTURE(text);
    const Configuration found = load(text);
    CHECK(found.errors.size() == 1);
    CHECK(found.settings.mode == mode);
  }
  variables["SYCLCACHE_MODE"] = "on";
  CHECK(load("mode = of").settings.mode == Mode::On);
  CHECK(load("dir = /$ABSENT").settings.mode == Mode::ReadOnly);
}

TEST_CASE_METHOD(ConfigFolder, "variables in paths are expanded once") {
  variables["TIERS"] = "/a:/b";
  check_spellings(*this, {
                             {"dir = /scratch/$USER/cache", "dir", "/scratch/ann/cache"},
                             {"dir = '$HOME/${USER}_1'", "dir", "/h/ann_1"},
                             {"dir = /$ODD", "dir", "/$USER"},
                             {"dir = /$$USER/c$/$1/$", "dir", "/$USER/c$/$1/$"},
                             {"log_file = $USER.log", "log_file", scratch / "syclcache/ann.log"},
                             {"readonly_dirs = [\"$TIERS\", '/c']", "readonly_dirs", "/a:/b:/c"},
                             {"key_variables = $USER", "key_variables", "USER"},
                         });
  variables["SYCLCACHE_DIR"] = "/scratch/$USER";
  CHECK(load("").settings.dir == "/scratch/ann");
  variables["USER"] = "";
  CHECK_THAT(load("").errors.at(0), contains("USER is not set"));
  variables["LOGNAME"] = "cron";
  CHECK(load("").settings.dir == "/scratch/cron");

  for (const char* path : {"/$USER", "/$$USER", "/$$$", "/${USER}", "/${", "/c$/$"}) {
    variables["SYCLCACHE_DIR"] = escaped_path(path);
    CHECK(load("").settings.dir == path);
  }
}

TEST_CASE_METHOD(ConfigFolder,
                 "a variable in a flag or in DPC++'s root names only a folder that exists") {
  const std::string root = scratch / "$USER/cache";
  variables["SYCL_CACHE_DIR"] = root;
  const Configuration refused = load_configuration(variables, {{"dir", root}});
  CHECK(refused.errors.size() == 2);
  CHECK(refused.settings.dir.empty());
  scratch.folder("$USER");
  CHECK(load_configuration(variables, {{"dir", root}}).settings.dir == root);
  CHECK(load_configuration(variables).settings.dir == root + "/syclcache");
}

TEST_CASE_METHOD(ConfigFolder, "no setting takes a URL, or repeats its password") {
  const std::string url =
      GENERATE("https://me:hush@host/k", " HTTPS://hush@host", "s3://id:hu/hush@bucket",
               "davs://me:p@ss hush@host", "https://me:p$hush@host", "/site:https://me:hush@host",
               "https://me:hush #1@host", "https://host/k?token=hush", "/a/ftp://me:hush@host");
  const os::Environment plain = variables;
  for (const SettingInfo& setting : settings_table()) {
    CAPTURE(url, setting.name);
    variables = plain;
    variables["SYCL_CACHE_DIR"] = variables["XDG_CONFIG_DIRS"] = variables["LINK"] = url;
    variables[std::string(setting.variable)] = url;
    const Configuration found =
        load(concat(setting.name, " = ", url, '\n', setting.name, " = ['", url, "']\n", url, "\n'",
                    url, "' = 1\nlog_file = $LINK"));
    CHECK(found.errors.size() >= 5);
    std::string shown =
        join(found.errors, "\n") + join(found.warnings, "\n") + join(found.files, "\n");
    for (const SettingInfo& other : settings_table()) {
      shown += other.print(found.settings);
    }
    CHECK_THAT(shown, !contains("hush"));
    CHECK(found.settings.dir == "/h/.cache/syclcache");
  }
}

TEST_CASE("only the credentials of a URL are hidden") {
  CHECK(printable("a https://me:p/@ss@host:1/k b ftp://token@host 's3://b?key=1'") ==
        "a https://***@host:1/k b ftp://***@host 's3://b?***'");
  for (const char* text : {"to https://host:8443/k: ask me@site", "https://[::1]:80/k",
                           "https://HOST[:PORT]/PATH or https://HOST:PORT, me@site",
                           "https://host/@me", "http://host: it is down", "is it s3://b?"}) {
    CHECK(printable(text) == text);
  }
  CHECK(looks_like_url("me:hush@host/k"));
  CHECK(looks_like_url("https:/me:hush@host"));
  CHECK_FALSE(list_has_url("site:/home/me@corp/cache:/a://b"));
}

} // namespace syclcache::test
