#include "config/load.hpp"
#include "config/units.hpp"
#include "os/text.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

namespace syclcache::test {

using namespace std::chrono_literals;

TEST_CASE("sizes and durations are read as people type them") {
  CHECK(parse_size("4096") == 4096);
  CHECK(parse_size("500M") == 500U << 20);
  CHECK(parse_size(" 1.5 gib ") == 3U << 29);
  CHECK(parse_size("2kB") == 2000);
  CHECK(parse_duration("0") == 0s);
  CHECK(parse_duration("1.5h") == 90min);
  CHECK(parse_duration("7 days") == 168h);
  for (const char* text : {"", "-1", "1.5", "1,5G", "G", "1e3", "1.2.3M", "5X", "99999999999T"}) {
    CHECK_THROWS_WITH(parse_size(text), contains("such as 500M"));
  }
  for (const char* text : {"", "30", "-1d", "1h30m", "1y", "999999w"}) {
    CHECK_THROWS_WITH(parse_duration(text), contains("such as 12h"));
  }
  CHECK(format_size(12'595) == "12.3 KiB");
  CHECK(format_size(8ULL << 30) == "8 GiB");
  CHECK(format_duration(4500ms) == "4.5 s");
}

TEST_CASE("a flag beats a variable, the user's file, the system's file and the default in turn") {
  const Scratch scratch;
  os::Environment variables = {{"HOME", scratch / "home"}, {"XDG_CONFIG_DIRS", scratch / "system"}};
  const auto limit = [&](const SettingValues& flags = {}) {
    return load_configuration(variables, flags).settings.max_size;
  };
  CHECK(limit() == 8ULL << 30);
  variables["SYCL_CACHE_MAX_SIZE"] = "5000000";
  CHECK(limit() == 5'000'000);
  scratch.write("system/syclcache/config.toml", "max_size = 4");
  CHECK(limit() == 4);
  scratch.write("home/.config/syclcache/config.toml", "\xef\xbb\xbf# mine\r\nmax_size = '3'\r\n");
  CHECK(limit() == 3);
  variables["SYCLCACHE_MAX_SIZE"] = "2";
  CHECK(limit() == 2);
  CHECK(limit({{"max_size", "1"}}) == 1);
}

TEST_CASE("the root is found from the variables in turn, and is absolute") {
  os::Environment variables;
  const auto root = [&] { return load_configuration(variables).settings.dir; };
  CHECK(root().empty());
  variables["HOME"] = "/h";
  variables["XDG_CACHE_HOME"] = "relative";
  CHECK(root() == "/h/.cache/syclcache");
  variables["XDG_CACHE_HOME"] = "/x/";
  CHECK(root() == "/x/syclcache");
  variables["SYCL_CACHE_DIR"] = "/s";
  CHECK(root() == "/s/syclcache");
  variables["SYCLCACHE_DIR"] = "~/c/";
  CHECK(root() == "/h/c");
  variables["SYCLCACHE_DIR"] = "./c";
  CHECK(root().starts_with('/'));
}

TEST_CASE("what is wrong is named, and the next source is used") {
  const Scratch scratch;
  const std::string file = scratch.write("syclcache/config.toml", "mode = 'off'\nmax_sise = 1");
  const os::Environment variables = {{"XDG_CONFIG_HOME", scratch.path()},
                                     {"SYCLCACHE_MODE", "readonly"}};
  Configuration found = load_configuration(variables);
  CHECK(found.settings.mode == Mode::Off);
  CHECK_THAT(join(found.errors, "\n"), contains("Did you mean 'read-only'?"));
  CHECK_THAT(join(found.warnings, "\n"), contains("Did you mean 'max_size'?"));

  write_file(file, "\nmax_size = 5 bananas");
  found = load_configuration(variables);
  CHECK(found.settings.max_size == 8ULL << 30);
  CHECK_THAT(found.errors.at(0), contains(file + ":2"));
}

TEST_CASE("lists and paths in variables are read as people type and save them") {
  const Configuration found =
      load_configuration({{"SYCLCACHE_DIR", "/a \r"},
                          {"SYCLCACHE_READONLY_DIRS", " /b c : /d /: \r"},
                          {"SYCLCACHE_KEY_VARIABLES", "[\"A\", 'B_*'] $C D=1\r"},
                          {"SYCLCACHE_MAXSIZE", "1"}});
  CHECK(found.settings.dir == "/a ");
  CHECK(join(found.settings.readonly_dirs, ":") == "/b c:/d ");
  CHECK(join(found.settings.key_variables, ":") == "A:B_*:C:D");
  CHECK_THAT(join(found.warnings, "\n"), contains("Did you mean 'SYCLCACHE_MAX_SIZE'?"));
}

TEST_CASE("each setting's printed value can be read back") {
  const SettingValues values = {{"dir", "/a b"},
                                {"readonly_dirs", "/c:/d"},
                                {"max_size", "1234567"},
                                {"lease_wait", "61001ms"},
                                {"key_variables", "A, B_*"}};
  const Settings first = load_configuration({}, values).settings;
  for (const SettingInfo& setting : settings_table()) {
    const Configuration again =
        load_configuration({}, {{std::string(setting.name), setting.print(first)}});
    CHECK(again.errors.empty());
    CHECK(setting.print(again.settings) == setting.print(first));
  }
  CHECK(first.key_variables == std::vector<std::string>{"A", "B_*"});
}

} // namespace syclcache::test
