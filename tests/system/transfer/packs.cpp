// export and import, and list, show and verify on a pack.
#include "support/binary.hpp"
#include "support/client.hpp"
#include "system/entries.hpp"

#include <csignal>

namespace syclcache::test {
namespace {

const std::string golden_pack = concat(paths::source_dir, "/tests/golden/pack-v1.tar.zst");

std::string shell(const Cache& cache, const std::string& script) {
  return expect_success(run_script(cache, script)).output;
}

std::string exported(const Cache& cache, Arguments options = {}) {
  options.push_back(cache.scratch / "pack");
  expect_success(cache.cli("export", options));
  return options.back();
}

void check_is_clean(const Cache& cache, std::size_t entries) {
  CHECK(cache.entries().size() == entries);
  CHECK(cache.cli("verify").status == 0);
  CHECK(cache.litter().empty());
}

void check_fails(const os::ProcessResult& result, int status, const std::string& message) {
  CAPTURE(result);
  CHECK(result.status == status);
  CHECK_THAT(result.errors, contains(message));
}

/// Has one entry, and the golden pack unpacked in the folder `in` and as the file `tar`.
struct Receiver : Cache {
  Receiver() {
    add_entry(*this);
    scratch.write("pack", read_file(golden_pack));
    shell(*this, "mkdir in && tar -C in -xf pack && zstd -dc pack >tar");
  }

  /// `members` are tar's arguments for what stands between the manifest and the end.
  os::ProcessResult import_repacked(const std::string& members) const {
    shell(*this, concat("cd in && tar --zstd -cf ../again syclcache-pack.json ", members,
                        " syclcache-pack-end.json"));
    return cli("import", {"again"});
  }
};

} // namespace

TEST_CASE("a SYCL program passes under require-hit on a root that has imported a pack") {
  const Stack stack = Stack::intel_cpu();
  const Cache first;
  first.run_ok(stack, many_kernels(5));
  Cache second;
  second.variables = {{"SYCLCACHE_MODE", "require-hit"}};
  CHECK_FALSE(run(second.run_command(stack, many_kernels(5))).succeeded());

  CHECK(second.json("import", {exported(first)})["imported"].integer() == 5);
  CHECK_THAT(second.run_ok(stack, many_kernels(5)).output, contains("5 kernels correct"));
  CHECK(second.stats().hits == 5);
  CHECK(second.stats().builds == 0);
}

TEST_CASE("export --no-inputs leaves out each real binary that may give its source away") {
  const std::string driver = GENERATE("cpu", "pocl", "sid -g", "debian12 -g");
  CAPTURE(driver);
  const Stack stack = driver == "cpu"      ? Stack::intel_cpu()
                      : driver == "pocl"   ? Stack::pocl()
                      : driver == "sid -g" ? Stack::sid_gpu("pvc")
                                           : Stack::debian12_gpu("pvc");
  const Cache cache;
  cache.run_ok(stack, client({"--build-only", "--options", driver.ends_with("-g") ? "-g" : "-w",
                              write_kernel(cache.scratch, 7)}));
  const os::ProcessResult result =
      expect_success(cache.cli("export", {"--json", "--no-inputs", "pack"}));
  CHECK_THAT(result.errors, contains("leaves out 1 entry"));
  CHECK(Json(result.output)["withheld"].integer() == 1);
  CHECK(Json(result.output)["may_hold_ir"].integer() == 0);
  CHECK(cache.json("verify", {"pack"})["checked"].integer() == 0);
}

TEST_CASE(
    "export --no-inputs leaves out a program's own entries, and says so before the pack begins") {
  const Cache cache;
  const Sample finished{.is_machine_code = true};
  add_entry(cache, finished);
  const std::pair<std::string_view, std::string_view> fields[] = {{"source", "kernel void k() {}"}};
  const Key key = make_custom_key(fields);
  publish(Tree::open_or_create(cache.root), key.digest(),
          encode_entry(key, {}, binary_of(finished), ""), Existing::Keep, 0);
  const std::string both = shell(cache, R"("$0" export --no-inputs - 2>&1)");
  CHECK(both.starts_with("syclcache: warning: --no-inputs leaves out 1 entry"));
  CHECK_THAT(both, contains("Exported 1 entry"));
  exported(cache, {"--no-inputs"});
  CHECK_THAT(shell(cache, "zstd -dc pack"), contains("Big GPU") && !contains("kernel void"));
}

TEST_CASE("a GPU's entry without its inputs has no SPIR-V, and still hits") {
  const Stack stack = GENERATE(true, false) ? Stack::sid_gpu("pvc") : Stack::debian12_gpu("pvc");
  const Cache first;
  const Arguments program = client({"--build-only", write_kernel(first.scratch, 7)});
  first.run_ok(stack, program);
  const std::string spirv_start = "\x03\x02\x23\x07";
  REQUIRE(read_file(first.entries().at(0).path).find(spirv_start) != std::string::npos);
  CHECK(first.json("export", {"--no-inputs", "pack"})["withheld"].integer() == 0);

  Cache second;
  second.variables = {{"SYCLCACHE_MODE", "require-hit"}};
  expect_success(second.cli("import", {first.scratch / "pack"}));
  const ListedEntry entry = second.entries().at(0);
  CHECK(read_file(entry.path).find(spirv_start) == std::string::npos);
  CHECK(second.json("show", {entry.key})["inputs_size"].integer() == 0);
  second.run_ok(stack, program);
  CHECK(second.stats().hits == 1);
  CHECK(second.stats().builds == 0);
}

TEST_CASE("the golden pack imports, and export makes its tar stream again") {
  const Cache cache;
  CHECK(cache.json("import", {golden_pack})["imported"].integer() == 2);
  for (const ListedEntry& entry : cache.entries()) {
    CHECK(read_file(entry.path) == read_file(concat(paths::source_dir, "/tests/golden",
                                                    entry.path.substr(cache.root.size()))));
  }
  const std::string pack = read_file(exported(cache));
  cache.scratch.write("golden", read_file(golden_pack));
  CHECK(shell(cache, "zstd -dc pack") == shell(cache, "zstd -dc golden"));

  make_older(cache.entries().at(0).path, 86400);
  CHECK(read_file(exported(cache, {"--sort", "size", "--reverse"})) == pack);
  CHECK(shell(cache, R"(taskset 1 "$0" export -)") == pack);
}

TEST_CASE("packs go through pipes, with filters, and with no log if there are no inputs") {
  const Cache cache;
  const ListedEntry large =
      add_entry(cache, {.kernel = "large", .binary_size = 9'000'000, .is_machine_code = true});
  add_entry(cache, {.kernel = "other"});
  const auto piped = run_script(cache, R"("$0" export --json --kernel large --no-inputs - |
      "$0" import --dir copy - >/dev/null; "$0" export --dir copy /dev/stdout 2>/dev/null | "$0" verify -)");
  CHECK_THAT(piped.errors, contains("\"exported\""));
  CHECK(piped.output == "Checked 1 entry: 0 damaged.\n");
  const Json shown(shell(cache, R"("$0" show --json --dir copy )" + large.key));
  CHECK(shown["log"].text().empty());
  CHECK(shown["binary_size"].integer() == 9'000'000);

  for (const char* verb : {"export", "import"}) {
    const auto result = run_script(cache, concat(R"(script -qec "'$0' )", verb, " -\" /dev/null"));
    CHECK(result.status == 2);
    CHECK_THAT(result.output, contains("is a terminal"));
  }
}

TEST_CASE("export names the user's file when it cannot write") {
  const Cache cache;
  add_entry(cache);
  check_fails(cache.cli("export", {""}), 2, "name is empty");
  // The message goes to a pipe, which has no limit.
  CHECK_THAT(
      run_script(cache, R"((ulimit -f 0; TMPDIR=absent "$0" export mine) 2>&1 | cat)").output,
      contains("/mine: File too large"));
}

TEST_CASE("list, show and verify read a pack as they read a cache") {
  const Cache cache;
  const ListedEntry entry = add_entry(cache, {.kernel = "gemm"});
  add_entry(cache, {.kernel = "scan", .device = "Small GPU"});
  const std::string pack = exported(cache);

  const auto listed = cache.json("list", {"--device", "big", pack})["entries"].items();
  REQUIRE(listed.size() == 1);
  CHECK(listed[0]["key"].text() == entry.key);
  CHECK(listed[0]["kernels"].dump() == R"(["gemm"])");
  CHECK(shell(cache, R"("$0" verify --dir pack)") == cache.cli("verify").output);
  CHECK_THAT(shell(cache, R"("$0" show --dir pack )" + entry.key), contains("Big GPU"));
  check_fails(cache.cli("verify", {"--repair", pack}), 2, "cannot be changed");
  CHECK(run_script(cache, R"("$0" clear --dir pack)").status == 2);
}

TEST_CASE("export leaves out damaged entries, and import replaces only such") {
  const Cache cache;
  const ListedEntry bad = add_entry(cache, {.kernel = "bad"});
  add_entry(cache);
  const std::string pack = exported(cache);
  const std::string newer = read_file(add_entry(cache).path);
  flip_byte(bad.path, bad.size - 1);

  check_fails(cache.cli("export", {"rest"}), 1, "left out " + bad.key);
  CHECK(cache.json("verify", {"rest"})["checked"].integer() == 1);
  const Json report = cache.json("import", {pack});
  CHECK(report["replaced"].integer() == 1);
  CHECK(report["present"].integer() == 1);
  CHECK(
      read_file(cache.json("list", {"--kernel", "add"})["entries"].items().at(0)["path"].text()) ==
      newer);
  check_is_clean(cache, 2);
}

TEST_CASE("a pack that is cut anywhere, even between members, is reported") {
  const Receiver cache;
  const std::string tar = read_file(cache.scratch / "tar");
  const std::size_t end_member = tar.find("syclcache-pack-end.json");
  for (std::size_t size = 1024; size <= end_member; size += 512) {
    CAPTURE(size);
    cache.scratch.write("cut", tar.substr(0, size));
    check_fails(run_script(cache, R"(zstd <cut | "$0" import -)"), 1, "cut short");
  }
  const std::string pack = read_file(golden_pack);
  for (const std::size_t size : {std::size_t{0}, pack.size() / 2, pack.size() - 1}) {
    cache.scratch.write("cut", pack.substr(0, size));
    CHECK_THAT(cache.cli("import", {"cut"}).errors, contains("damaged"));
    CHECK_FALSE(cache.cli("verify", {"cut"}).succeeded());
  }
  check_is_clean(cache, 3);
}

TEST_CASE("a damaged or misnamed entry in a pack is left out") {
  const Receiver cache;
  const std::vector<std::string> files = files_under(cache.scratch / "in/v1");
  const std::string path = cache.scratch / "in/v1/" + files.at(0);
  SECTION("damaged") {
    flip_byte(path, GENERATE(0, 130, 534));
  }
  SECTION("misnamed") {
    write_file(path, read_file(cache.scratch / "in/v1/" + files.at(1)));
    write_file(cache.scratch / "in/syclcache-pack.json",
               R"({"version": 1, "entries": 2, "disk_size": 99999})");
  }
  check_fails(cache.import_repacked("v1"), 1, "which is damaged");
  CHECK(cache.cli("verify", {"again"}).status == 1);
  check_is_clean(cache, 2);
}

TEST_CASE("links, devices and odd names in a pack are passed over") {
  const Receiver cache;
  const std::string like_an_entry = "v1/75/" + std::string(30, '0');
  shell(cache, "cd in && mkfifo fifo && echo x >odd && ln -s ../../odd " + like_an_entry);
  const auto result =
      cache.import_repacked("v1 fifo -P --transform s,^odd,../escaped, odd /dev/null");
  CHECK(expect_success(result).output.find("'../escaped'") != std::string::npos);
  CHECK_THAT(result.output, contains(like_an_entry) && contains("'fifo'") && contains("/dev/null"));
  CHECK(files_under(cache.root).size() < 8);
  CHECK_FALSE(exists(cache.scratch / "escaped"));
  check_is_clean(cache, 3);
}

TEST_CASE("a pack that is too large, too new, or no pack changes nothing") {
  Receiver cache;
  shell(cache, "truncate -s 1T in/bomb");
  check_fails(cache.import_repacked("--sparse bomb v1"), 1, "something else than entries");
  const std::string entry = "v1/00/" + std::string(30, '0');
  check_fails(cache.import_repacked(concat("--sparse --transform s,bomb,", entry, ", bomb")), 1,
              "more than its manifest announces");
  check_fails(cache.import_repacked(""), 1, "made with 2 entries, and has 0");
  cache.scratch.write("in/syclcache-pack.json", R"({"version": 2})");
  check_fails(cache.import_repacked("v1"), 2, "a pack of version 2");
  check_fails(cache.cli("import", {"in/syclcache-pack.json"}), 2, "is not a pack");
  check_fails(cache.cli("import", {"absent"}), 2, "cannot open absent");
  cache.variables = {{"SYCLCACHE_MAX_SIZE", "12KiB"}};
  check_fails(cache.cli("import", {"pack"}), 2, "Raise it with 'syclcache limit SIZE'");
  cache.variables = {{"SYCLCACHE_MODE", "read-only"}};
  check_fails(cache.cli("import", {"pack"}), 2, "read-only");
  check_fails(run_script(cache, R"(mkdir -m 777 open && "$0" import --dir open pack)"), 2, "open");
  check_is_clean(cache, 1);
}

TEST_CASE("imports side by side keep the size limit") {
  const Cache source;
  Cache cache;
  for (int index = 0; index < 20; ++index) {
    add_entry(source, {.kernel = concat("new", index)});
    add_entry(cache, {.kernel = concat("old", index), .age_seconds = 86400});
  }
  cache.variables = {{"SYCLCACHE_MAX_SIZE", "200KiB"}};
  for (const auto& result :
       run_together(std::vector(4, cache.command("import", {exported(source)})))) {
    expect_success(result);
  }
  CHECK(cache.json("list", {"--kernel", "new"})["entries"].items().size() == 20);
  CHECK(cache.stats().evictions > 0);
  CHECK(cache.entries().size() < 30);
  CHECK(cache.cli("verify").status == 0);
}

TEST_CASE("an import that evicts some of its own entries says so") {
  const Cache source;
  Cache cache;
  for (int index = 0; index < 20; ++index) {
    add_entry(source, {.kernel = concat("new", index)});
    add_entry(cache, {.kernel = concat("old", index), .age_seconds = 86400});
    if (index % 2 == 0) {
      add_entry(cache, {.kernel = concat("new", index), .age_seconds = 200000});
    }
  }
  cache.variables = {{"SYCLCACHE_MAX_SIZE", "200KiB"}};
  const std::string pack = exported(source);
  CHECK_THAT(run_ok(cache.command("import", {pack})).errors, contains("raise the limit"));
  cache.variables = {{"SYCLCACHE_MAX_SIZE", "1MiB"}};
  CHECK(run_ok(cache.command("import", {pack})).errors.empty());
  CHECK(cache.json("list", {"--kernel", "new"})["entries"].items().size() == 20);
}

TEST_CASE("a failed export and an interrupted import leave nothing behind") {
  const Cache cache;
  add_entry(cache, {.binary_size = 2'000'000});
  const std::string before = read_file(exported(cache));
  const auto files = files_under(cache.scratch.path());
  // Where it can, TSan's runtime writes a temporary file as it starts.
  CHECK(run_script(cache, R"(ulimit -f 0; TMPDIR=absent "$0" export pack 2>/dev/null)").status ==
        1);
  CHECK(read_file(cache.scratch / "pack") == before);
  CHECK(files_under(cache.scratch.path()) == files);

  const Cache receiver;
  shell(cache, "zstd -dc pack >tar && mkfifo fifo");
  const os::ChildProcess sender(clean_command(
      cache.scratch, {"sh", "-c", "exec >fifo; head -c 1000000 tar; exec sleep 300"}));
  os::ChildProcess import(receiver.command("import", {cache.scratch / "fifo"}));
  wait_until([&] { return !receiver.litter().empty(); });
  ::kill(import.id(), SIGTERM);
  CHECK(import.wait(patience).signal == SIGTERM);
  check_is_clean(receiver, 0);
}

TEST_CASE("the command itself loads neither libarchive nor libcurl") {
  for (const std::string& library : needed_beyond_libc(paths::cli)) {
    CHECK_THAT(library, !contains("libarchive") && !contains("libcurl"));
  }
  CHECK(needed_beyond_libc(concat(paths::hook_dir, "/syclcache-transfer"))
            .contains("libarchive.so.13"));
}

} // namespace syclcache::test
