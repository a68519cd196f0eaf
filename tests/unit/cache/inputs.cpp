// What the cache makes of inputs that change during a build, of the files of a compiler, and of
// entries that an earlier release may have stored under the wrong key.
#include "cache/salt.hpp"
#include "key/digest.hpp"
#include "os/system_calls.hpp"
#include "source/headers.hpp"
#include "store/file_digests.hpp"
#include "store/history.hpp"
#include "store/store.hpp"
#include "support/catch.hpp"
#include "unit/scripted_builder.hpp"

#include <filesystem>

namespace syclcache::test {
namespace {

namespace fs = std::filesystem;

BuildRequest source_request(std::string text, std::string options = {}) {
  return {.image = Image::owning(ImageFormat::Source, std::move(text)),
          .options = std::move(options)};
}

BuildRequest spirv_request(std::string options = {}) {
  return {.image = Image::owning(ImageFormat::Spirv, "module"), .options = std::move(options)};
}

/// Stores an entry as release 0.1.0 did, with no list of the compiler's files.
void store_early_entry(const std::string& root, const Key& key, std::vector<std::string> kernels) {
  const EntryDetails details{.created = os::now(), .kernels = std::move(kernels)};
  publish(Tree::open_or_create(root), key.digest(), encode_entry(key, details, "early code", ""),
          Existing::Keep, 0);
}

Outcome outcome_of(const std::string& root, const BuildRequest& request,
                   const DeviceProfile& device) {
  ScriptedBuilder builder;
  return Cache(settings_for(root)).get_or_build(request, device, builder).outcome;
}

} // namespace

TEST_CASE("a build is not stored if the compiler may have seen other headers for a moment") {
  const Scratch scratch;
  const std::string header = scratch.write("work/one/value.h", "1");
  scratch.write("work/two/value.h", "2");
  const std::string link = scratch / "work/headers";
  fs::create_directory_symlink("one", link);
  BuildRequest request = source_request("#include \"value.h\"\n", "-I headers");
  request.working_folder = scratch / "work/";
  track_headers(request);

  const auto point_link_at = [&](const char* target) {
    fs::create_directory_symlink(target, scratch / "new");
    fs::rename(scratch / "new", link);
  };
  ScriptedBuilder builder;
  bool is_harmless = false;
  SECTION("one is edited and restored, with its time") {
    builder.while_building = [&] {
      const auto time = fs::last_write_time(header);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      write_file(header, "2");
      write_file(header, "1");
      fs::last_write_time(header, time);
    };
  }
  SECTION("one that shadows it comes and goes") {
    builder.while_building = [&] { fs::remove(scratch.write("work/value.h", "2")); };
  }
  SECTION("a folder that is searched comes and goes") {
    builder.while_building = [&] {
      scratch.write("work/include/value.h", "2");
      fs::remove_all(scratch / "work/include");
    };
  }
  SECTION("its folder is moved away and back") {
    builder.while_building = [&] {
      fs::create_directory_symlink("two", scratch / "work/spare");
      fs::rename(link, scratch / "work/saved");
      fs::rename(scratch / "work/spare", link);
      fs::rename(scratch / "work/saved", link);
    };
  }
  SECTION("a link is pointed elsewhere and back") {
    builder.while_building = [&] {
      point_link_at("two");
      point_link_at("one");
    };
  }
  SECTION("so is a link that the link leads through") {
    fs::create_directory_symlink("one", scratch / "work/current");
    point_link_at("current");
    builder.while_building = [&] {
      for (const char* target : {"two", "one"}) {
        fs::create_directory_symlink(target, scratch / "new");
        fs::rename(scratch / "new", scratch / "work/current");
      }
    };
  }
  SECTION("other files come and go beside it, which does not count") {
    is_harmless = true;
    builder.while_building = [&] {
      scratch.write("work/output.log", "text");
      fs::remove(scratch.write("work/one/other.h", "text"));
    };
  }
  const BuildResult result =
      Cache(settings_for(scratch / "root")).get_or_build(request, some_gpu(), builder);
  CAPTURE(result.reason);
  CHECK(headers_are_unchanged(request));
  CHECK(result.outcome == Outcome::Built);
  CHECK(result.stored == is_harmless);
  CHECK(result.is_outdated == !is_harmless);
}

TEST_CASE("the header that NVIDIA's compiler includes by itself counts in an -I folder") {
  const Scratch scratch;
  BuildRequest request = source_request("kernel void k() {}", "-I " + scratch.folder("headers"));
  track_headers(request);
  CHECK(headers_are_unchanged(request));
  scratch.write("headers/cl_kernel.h", "#define MINE\n");
  CHECK_FALSE(headers_are_unchanged(request));
}

TEST_CASE("options that differ in other white space than blanks have different keys") {
  const Scratch scratch;
  const auto key_of = [&](const std::string& options) {
    BuildRequest request = source_request("kernel void k() {}", options);
    request.working_folder = scratch / "";
    track_headers(request);
    return make_key(request, some_gpu().identity).digest();
  };
  for (const std::string start : {"-DA", "-I folder -DA"}) {
    CHECK(key_of(start + " -DB") == key_of(start + "   -DB "));
    for (const char* space : {"\n", "\r\n", "\t", " \n "}) {
      CHECK(key_of(start + space + "-DB") != key_of(start + " -DB"));
    }
  }
}

TEST_CASE("an entry of SPIR-V keeps its key, and is replaced when a library of IGC is") {
  const Scratch scratch;
  const std::string root = scratch / "root";
  DeviceProfile device = some_gpu();
  const Key key = make_key(spirv_request(), device.identity);
  device.identity.files = {.for_all = "libLLVM.so=1", .for_source = "libigdfcl.so=1"};
  CHECK(make_key(spirv_request(), device.identity).digest() == key.digest());
  CHECK(outcome_of(root, spirv_request(), device) == Outcome::Built);

  device.identity.files.for_source = "libigdfcl.so=2";
  CHECK(outcome_of(root, spirv_request(), device) == Outcome::Hit);
  device.identity.files.for_all = "libLLVM.so=2";
  CHECK(outcome_of(root, spirv_request(), device) == Outcome::Built);
  CHECK(read_misses(*Tree::open(root)).back().obstacle_detail.ends_with("another libLLVM.so"));
  CHECK(outcome_of(root, spirv_request(), device) == Outcome::Hit);
  CHECK(entries_of(root).size() == 1);
}

TEST_CASE("an earlier release's entry of SPIR-V is served until a library of IGC is newer") {
  const Scratch scratch;
  const std::string root = scratch / "root";
  DeviceProfile device = some_gpu();
  device.identity.files.for_all = "libLLVM.so=1";
  device.files_modified = os::now() - std::chrono::hours(1);
  store_early_entry(root, make_key(spirv_request(), device.identity), {"k"});
  CHECK(outcome_of(root, spirv_request(), device) == Outcome::Hit);
  device.files_modified = os::now();
  CHECK(outcome_of(root, spirv_request(), device) == Outcome::Built);
  CHECK(outcome_of(root, spirv_request(), device) == Outcome::Hit);
}

TEST_CASE("an earlier release's link on Level Zero is served only if DPC++ asked for it") {
  const Scratch scratch;
  const std::string root = scratch / "root";
  DeviceProfile device = some_gpu();
  device.identity.api = Api::LevelZero;
  const BuildRequest link{.operation = Operation::Link,
                          .inputs = {spirv_request(), spirv_request()}};
  const bool is_dpcpps = GENERATE(true, false);
  store_early_entry(root, make_key(link, device.identity), {is_dpcpps ? "_ZTS5Saxpy" : "saxpy"});
  CHECK(outcome_of(root, link, device) == (is_dpcpps ? Outcome::Hit : Outcome::Built));
  CHECK(outcome_of(root, link, device) == Outcome::Hit);
}

TEST_CASE("a salt is the same from run to run, unless the driver's cache could miss a change") {
  const DeviceIdentity device = some_gpu().identity;
  const auto is_steady = [&](const char* source) {
    return salt_for(source_request(source), device, "") ==
           salt_for(source_request(source), device, "");
  };
  CHECK(is_steady("kernel void k() {}"));
  CHECK(is_steady("#include NAME\n"));
  CHECK(is_steady("// This shall be included.\n#define UNUSED __DATE__\n"));
  CHECK(is_steady("#include <cm/cm.h>\n"));
  CHECK_FALSE(is_steady("#  include NAME\n"));
  CHECK_FALSE(is_steady("#include <cm/cm.h>\n#  include \"mine.h\"\n"));
  CHECK_FALSE(is_steady("constant char time[] = __TIME__;"));

  const std::string salt = salt_for(spirv_request(), device, "");
  DeviceIdentity upgraded = device;
  upgraded.files.for_all = "libLLVM.so=2";
  CHECK(salt_for(spirv_request(), upgraded, "") != salt);
  CHECK(salt_for(spirv_request(), device, "a setting") != salt);
  for (const char* options : {"", " -DA ", "-D"}) {
    CHECK(without_salt(with_salt(options, salt)) == options);
    CHECK(without_salt(options) == options);
  }
}

TEST_CASE("each part of a large file counts for its digest, and so does their order") {
  const Scratch scratch;
  const std::string content = std::string(5 << 20, 'a') + std::string(5 << 20, 'b') + 'c';
  const std::string file = scratch.write("large", content);
  const Digest digest = hash_file(file);
  CHECK(hash_file(scratch.write("copy", content)) == digest);
  CHECK(hash_file(scratch.write("swapped", content.substr(5 << 20, 5 << 20) +
                                               content.substr(0, 5 << 20) + 'c')) != digest);
  for (const std::size_t offset : {std::size_t{0}, content.size() / 3, content.size() - 1}) {
    flip_byte(file, offset);
    CHECK(hash_file(file) != digest);
    flip_byte(file, offset);
  }
}

TEST_CASE("a store remembers the digest of a file until the file changes") {
  const Scratch scratch;
  const std::string root = scratch / "root";
  const std::string file = scratch.write("compiler.so", "first");
  const auto digest = [&](bool may_read) {
    FileDigests digests;
    digests.load(root);
    const auto real_read = os::system_calls.read;
    if (!may_read) {
      os::system_calls.read = [](int, void*, size_t, off_t) { return ssize_t{0}; };
    }
    const Digest found = digests.of(file);
    os::system_calls.read = real_read;
    digests.save_new(root);
    return found;
  };
  const Digest first = hash_file(file);
  // The stamp of a file that is new proves nothing.
  CHECK(digest(true) == first);
  CHECK_FALSE(exists(root));
  std::this_thread::sleep_for(std::chrono::milliseconds(2100));
  CHECK(digest(true) == first);
  CHECK(digest(false) == first);

  const auto time = fs::last_write_time(file);
  write_file(file, "other");
  fs::last_write_time(file, time);
  CHECK(digest(true) == hash_file(file));
  CHECK(hash_file(file) != first);
}

} // namespace syclcache::test
