// The get-or-build path.
#include "support/catch.hpp"
#include "support/interception.hpp"
#include "unit/scripted_builder.hpp"

#include <map>

#include <sys/stat.h>

namespace syclcache::test {

TEST_CASE("the first request builds and the next one gets the same code") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "a/b/root");
  CHECK(ask(settings) == Outcome::Built);
  ScriptedBuilder second;
  CHECK(ask(settings, second) == Outcome::Hit);
  CHECK(second.program == "machine code");
  CHECK(ask(settings, 1) == Outcome::Built);

  const Counters counters = counters_of(settings.dir);
  CHECK(counters[Counter::Hits] == 1);
  CHECK(counters[Counter::Misses] == 2);
  CHECK(counters[Counter::Builds] == 2);
  CHECK(counters[Counter::Stores] == 2);
  CHECK(counters[Counter::Errors] == 0);
  CHECK(os::status_of(settings.dir)->permissions == 0700);
  CHECK(exists(settings.dir + "/CACHEDIR.TAG"));
  CHECK(work_files_of(settings.dir).empty());
}

TEST_CASE("a result that an earlier compile made has its time, and is not counted again") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  ScriptedBuilder builder;
  builder.compilation() = {.net_time = std::chrono::minutes(3)};
  CHECK(ask(settings, builder) == Outcome::Built);
  CHECK(counters_of(settings.dir)[Counter::Builds] == 0);
  const auto entry = Store(settings.dir, StoreAccess::ReadOnly).find(key_number(0), false);
  CHECK(entry.value().details.build_time == std::chrono::minutes(3));
}

TEST_CASE("nothing is written among another program's files that have names like ours") {
  const Scratch scratch;
  const std::string name = "v1/ab/" + std::string(30, 'c');
  make_older(scratch.write("root/" + name, std::string(50'000, 'x')), 86'400);
  CHECK(ask(settings_for(scratch / "root", {{"max_size", "20K"}})) == Outcome::Built);
  CHECK(files_under(scratch / "root") == std::vector{name});
}

TEST_CASE("a copy of the shards alone is a store that can be written to") {
  const Scratch scratch;
  REQUIRE(ask(settings_for(scratch / "root")) == Outcome::Built);
  const Digest key = key_number(0).digest();
  write_file(entry_path(scratch / "copy", key), read_file(entry_path(scratch / "root", key)));
  CHECK(ask(settings_for(scratch / "copy"), 1) == Outcome::Built);
  CHECK(entries_of(scratch / "copy").size() == 2);
}

TEST_CASE("a hit makes at most five calls and writes only to refresh an old time") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  Cache cache(settings);
  ScriptedBuilder builder;
  builder.binary = std::string(GENERATE(10, 600'000), 'x');
  const auto get = [&] { return cache.get_or_build(request_number(0), some_gpu(), builder); };
  REQUIRE(get().stored);

  std::vector<std::string> calls;
  const Interception interception([&](std::string_view call) {
    calls.emplace_back(call);
    return 0;
  });
  CHECK(get().outcome == Outcome::Hit);
  CHECK(join(calls, " ") ==
        (builder.binary.size() == 10 ? "open status read close" : "open status read read close"));

  const std::string path = entry_path(settings.dir, key_number(0).digest());
  make_older(path, 7200);
  CHECK(get().outcome == Outcome::Hit);
  CHECK(os::now() - os::status_of(path)->modified < std::chrono::minutes(10));
}

TEST_CASE("a build that fails or yields nothing is not stored") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  ScriptedBuilder builder;
  builder.succeeds = GENERATE(false, true);
  builder.binary.clear();
  for (int attempt = 0; attempt < 2; ++attempt) {
    CHECK(ask(settings, builder) == (builder.succeeds ? Outcome::Built : Outcome::BuildFailed));
  }
  CHECK(builder.builds == 2);
  CHECK(entries_of(settings.dir).empty());
  CHECK(work_files_of(settings.dir).empty());
}

TEST_CASE("what a builder throws reaches the caller and leaves no lease") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  ScriptedBuilder builder;
  builder.while_building = [] { throw std::logic_error("mine"); };
  CHECK_THROWS_WITH(ask(settings, builder), "mine");
  CHECK(work_files_of(settings.dir).empty());
}

TEST_CASE("an entry that the driver refuses is replaced") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  ask(settings);
  ScriptedBuilder builder;
  builder.binary = "better code";
  builder.accepts = [](std::string_view binary) { return binary == "better code"; };
  CHECK(ask(settings, builder) == Outcome::Built);
  CHECK(ask(settings, builder) == Outcome::Hit);
  CHECK(counters_of(settings.dir)[Counter::Rejected] == 1);
}

TEST_CASE("a driver that refuses all its own binaries causes one rewrite") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  ScriptedBuilder builder;
  builder.accepts = [](std::string_view) { return false; };
  for (int run = 0; run < 6; ++run) {
    builder.binary = concat("code of run ", run);
    CHECK(ask(settings, builder) == Outcome::Built);
    CHECK(builder.program == builder.binary);
  }
  CHECK(counters_of(settings.dir)[Counter::Stores] == 2);
  CHECK(counters_of(settings.dir)[Counter::Rejected] == 5);
}

TEST_CASE("the loser of a race uses its own result and leaves the winner's entry") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root", {{"lease_wait", "0"}});
  ScriptedBuilder loser;
  loser.binary = "the loser's";
  loser.while_building = [&] { CHECK(ask(settings) == Outcome::Built); };
  CHECK(ask(settings, loser) == Outcome::Built);
  CHECK(loser.program == "the loser's");
  ScriptedBuilder later;
  ask(settings, later);
  CHECK(later.program == "machine code");
  CHECK(counters_of(settings.dir)[Counter::Stores] == 1);
}

TEST_CASE("each mode reads and writes as it says") {
  const Scratch scratch;
  const std::string root = scratch / "root";
  const auto in_mode = [&](const char* mode) { return settings_for(root, {{"mode", mode}}); };
  const auto snapshot = [&] {
    std::map<std::string, std::string> files;
    for (const std::string& file : files_under(root)) {
      files[file] = read_file(concat(root, '/', file));
    }
    return files;
  };
  CHECK(ask(in_mode("off")) == Outcome::Built);
  CHECK(ask(in_mode("read-only")) == Outcome::Built);
  CHECK_FALSE(exists(root));

  ask(in_mode("on"));
  const auto before = snapshot();
  CHECK(ask(in_mode("off")) == Outcome::Built);
  CHECK(ask(in_mode("read-only")) == Outcome::Hit);
  CHECK(ask(in_mode("read-only"), 1) == Outcome::Built);
  CHECK(snapshot() == before);

  ScriptedBuilder builder;
  CHECK(ask(in_mode("require-hit"), builder, 1) == Outcome::Denied);
  CHECK(builder.builds == 0);
  builder.binary = "fresh code";
  CHECK(ask(in_mode("rebuild"), builder) == Outcome::Built);
  ScriptedBuilder later;
  CHECK(ask(in_mode("require-hit"), later) == Outcome::Hit);
  CHECK(later.program == "fresh code");
}

TEST_CASE("a read-only store answers and is not written") {
  const Scratch scratch;
  const std::string site = scratch / "site";
  ask(settings_for(site));
  const std::string path = entry_path(site, key_number(0).digest());
  make_older(path, 7200);
  const os::Time modified = os::status_of(path)->modified;

  const Settings settings =
      settings_for(scratch / "own", {{"readonly_dirs", concat(scratch / "absent", ':', site)}});
  CHECK(ask(settings) == Outcome::Hit);
  CHECK(os::status_of(path)->modified == modified);
  CHECK(counters_of(site)[Counter::Hits] == 0);
  CHECK(counters_of(settings.dir)[Counter::Hits] == 1);
}

TEST_CASE("a precompiled entry answers only for its target, driver and compiler") {
  const Scratch scratch;
  Cache cache(settings_for(scratch / "root", {{"mode", "on"}}));
  const bool any = GENERATE(false, true);
  const TargetIdentity target{Api::OpenCl, "intel_gpu_pvc", any ? "any" : "39122"};
  ScriptedBuilder builder;
  const auto made_by = [&](const char* compiler) {
    return Candidate{make_key(request_number(0), target), any ? "" : compiler};
  };
  REQUIRE(cache.build_ahead(request_number(0), made_by("1111"), builder).stored);
  CHECK(cache.look_ahead(made_by("1111"), false));
  CHECK(cache.look_ahead(made_by("2222"), false).has_value() == any);

  Cache reader(settings_for(scratch / "root", {{"mode", "read-only"}}));
  const auto hits = [&](const std::function<void(DeviceIdentity&)>& change) {
    DeviceProfile device = some_gpu();
    change(device.identity);
    return reader.get_or_build(request_number(0), device, builder).outcome == Outcome::Hit;
  };
  CHECK(hits([](DeviceIdentity&) {}));
  CHECK(hits([](DeviceIdentity& device) { device.compiler = "2222"; }) == any);
  CHECK(hits([](DeviceIdentity& device) { device.driver_version = "26.31.040001"; }) == any);
  CHECK_FALSE(hits([](DeviceIdentity& device) { device.target = "intel_gpu_bmg_g21"; }));
  CHECK_FALSE(hits([](DeviceIdentity& device) { device.api = Api::LevelZero; }));
  CHECK_FALSE(hits([](DeviceIdentity& device) { device.settings = {{"IGC_X", "1"}}; }));

  CHECK(cache.build_ahead(request_number(0), made_by("2222"), builder).outcome ==
        (any ? Outcome::Hit : Outcome::Built));
  CHECK(hits([](DeviceIdentity& device) { device.compiler = "2222"; }));
}

TEST_CASE("inputs outside the image size limits are uncacheable") {
  const Scratch scratch;
  const Settings settings =
      settings_for(scratch / "root", {GENERATE(SettingValues::value_type("min_image_size", "1K"),
                                               SettingValues::value_type("max_image_size", "4"))});
  CHECK(ask(settings) == Outcome::Built);
  CHECK(counters_of(settings.dir)[Counter::Uncacheable] == 1);
  CHECK(entries_of(settings.dir).empty());
}

TEST_CASE("a root that everybody can write to is neither read nor written") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  ask(settings);
  const std::string opened = GENERATE("", "/v1");
  REQUIRE(::chmod((settings.dir + opened).c_str(), 0777) == 0);
  ScriptedBuilder builder;
  const BuildResult result = Cache(settings).get_or_build(request_number(0), some_gpu(), builder);
  CHECK(result.outcome == Outcome::Built);
  CHECK_THAT(result.reason, contains("chmod o-w"));
  CHECK(counters_of(settings.dir)[Counter::Builds] == 1);
}

TEST_CASE("a shared root gets files that its group can change, whatever the umask") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch.folder("root"));
  REQUIRE(::chmod(settings.dir.c_str(), 02770) == 0);
  const mode_t previous = ::umask(077);
  ask(settings);
  CHECK(::umask(previous) == 077);
  const std::string path = entry_path(settings.dir, key_number(0).digest());
  CHECK(os::status_of(path)->permissions == 0664);
  CHECK(os::status_of(path.substr(0, path.rfind('/')))->permissions == 02775);
}

TEST_CASE("a root that holds other files is not tagged as a cache") {
  const Scratch scratch;
  scratch.write("home/thesis.tex", "precious");
  ask(settings_for(scratch / "home"));
  CHECK_FALSE(exists(scratch / "home/CACHEDIR.TAG"));
  CHECK(exists(scratch / "home/v1/CACHEDIR.TAG"));
}

} // namespace syclcache::test
