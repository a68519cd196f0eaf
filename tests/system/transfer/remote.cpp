#include "support/client.hpp"
#include "support/skip.hpp"
#include "system/transfer/fixture.hpp"

#include <csignal>
#include <filesystem>

#include <sys/stat.h>
#include <unistd.h>

// A server takes seconds to start, so a test case puts one through many situations.
namespace syclcache::test {
namespace {

void check_round_trip(const Site& site) {
  INFO(site.url);
  const Machine sender(site);
  const Machine receiver(site);
  // A folder must exist for a pull.
  if (site.url.starts_with("s3:") || site.url.starts_with("http")) {
    CHECK(receiver.pull() == 0);
  }
  std::vector<ListedEntry> entries = sender.fill(3);
  entries.push_back(add_entry(sender, {.device = "Other GPU", .binary_size = 3'000'000}));

  CHECK(sender.push({"--dry-run"}) == 4);
  CHECK(sender.push({"--device", "other"}) == 1);
  CHECK(sender.push({entries[0].key.substr(0, 12)}) == 1);
  const Json rest = sender.report("push");
  CHECK(rest["pushed"].integer() == 2);
  CHECK(rest["present"].integer() == 2);

  CHECK(receiver.pull({"--dry-run"}) == 4);
  CHECK(!exists(receiver.root));
  CHECK(receiver.pull() == 4);
  CHECK(receiver.report("pull")["present"].integer() == 4);
  for (const ListedEntry& entry : entries) {
    const bool is_same =
        read_file(entry_path(receiver.root, *Digest::from_hex(entry.key))) == read_file(entry.path);
    CHECK(is_same);
  }
}

void check_concurrent_pushes(const Site& site) {
  INFO(site.url);
  const Machine machines[] = {Machine(site), Machine(site), Machine(site), Machine(site)};
  std::vector<os::Command> pushes;
  for (const Machine& machine : machines) {
    // Each shares half of its entries with the next.
    machine.fill(20, static_cast<int>(pushes.size()) * 10, 50'000);
    pushes.push_back(machine.transfer_command("push"));
  }
  for (const os::ProcessResult& result : run_together(pushes)) {
    expect_success(result);
  }
  CHECK(Machine(site).pull() == 50);
}

/// `site` must lead through `server`.
void check_failing_server(const Site& site, WebServer& server) {
  INFO(site.url);
  const Machine sender(site);
  const Machine receiver(site);
  sender.fill(30, 0, 200'000);
  const auto check_refusals = [&](const Machine& machine, const char* verb, const char* method) {
    const auto asked = [&](int status, const Arguments& arguments) {
      const std::size_t before = server.count_answers(method, status);
      server.set_fault(concat(status));
      machine.check_fails(verb, arguments, concat("answers ", status));
      return server.count_answers(method, status) - before;
    };
    // It gives up after three entries. Only the passing failure is worth a second try.
    CHECK(asked(403, {"-j", "1"}) == 3);
    CHECK(asked(503, {"-j", "1", "--retries", "1"}) == 6);
    server.set_fault("hangup");
    machine.check_fails(verb, {"--retries", "0"}, "cannot ");
  };
  check_refusals(sender, "push", "PUT");

  const std::size_t refused = server.count_answers("PUT", 503);
  server.set_fault("503");
  os::ChildProcess patient(sender.transfer_command("push", {"--retries", "100"}));
  wait_until([&] { return server.count_answers("PUT", 503) > refused; });
  server.set_fault("");
  CHECK(Json(expect_success(patient.wait(patience)).output)["pushed"].integer() == 30);

  check_refusals(receiver, "pull", "GET");

  server.set_fault("slow");
  const auto is_receiving = [&] { return !receiver.litter().empty(); };
  os::ChildProcess interrupted(receiver.transfer_command("pull"));
  wait_until(is_receiving);
  ::kill(interrupted.id(), SIGTERM);
  CHECK(interrupted.wait(patience).signal == SIGTERM);
  receiver.check_is_sound();

  os::ChildProcess bereft(receiver.transfer_command("pull", {"--retries", "1"}));
  wait_until(is_receiving);
  server.kill();
  const os::ProcessResult result = bereft.wait(patience);
  CHECK(result.status == 1);
  CHECK(Json(result.output)["remaining"].integer() == 30);
  receiver.check_is_sound();

  server.set_fault("");
  server.start();
  CHECK(receiver.pull() == 30);
}

using Overwriter = std::function<void(const std::string& path, const std::string& file)>;

void check_damage(const Site& site, const std::string& group, const Overwriter& overwrite) {
  INFO(site.url);
  const Machine sender(site);
  const Machine receiver(site);
  const std::vector<ListedEntry> entries = sender.fill(7, 0, 50'000);
  sender.push();
  std::string flipped = read_file(entries[0].path);
  flipped[30'000] ^= 1;
  const std::string damages[] = {flipped,
                                 read_file(entries[1].path).substr(0, 20'000),
                                 read_file(entries[2].path) + "more",
                                 read_file(entries[6].path),
                                 "<html>Log in</html>",
                                 ""};
  Arguments mending = {"--replace"};
  for (std::size_t index = 0; index < std::size(damages); ++index) {
    overwrite(concat("v1/", group, '/', entries[index].key),
              sender.scratch.write("damage", damages[index]));
    mending.push_back(entries[index].key);
  }
  receiver.check_fails("pull", {}, concat("push --replace ", site.url, "/ ", entries[0].key));
  CHECK(receiver.entries().size() == 1);
  CHECK(Json(receiver.attempt("pull").output)["damaged"].integer() == 6);
  CHECK(sender.push() == 0);
  CHECK(sender.push(mending) == 6);
  CHECK(receiver.pull() == 6);
}

/// That of add_entry()'s entries. Other versions of syclcache rely on it.
constexpr char sample_group[] = "device-opencl-none-none-8d03f39c454282a8";

void check_dpcpp_program(const Site& site) {
  const Stack stack = Stack::intel_cpu();
  const Machine first(site);
  first.run_ok(stack, many_kernels(2));
  const std::int64_t stored = first.stats().stores;
  REQUIRE(stored > 0);
  first.fill(1);
  CHECK(first.push() == stored + 1);

  Machine second(site);
  second.variables["SYCLCACHE_MODE"] = "require-hit";
  CHECK_FALSE(run(second.run_command(stack, many_kernels(2))).succeeded());
  run_ok(stack.wrap(second.transfer_command("pull", {"--target", "native"})));
  CHECK(std::ssize(second.entries()) == stored);
  second.run_ok(stack, many_kernels(2));
  CHECK(second.stats().builds == 0);
  CHECK(second.stats().hits == stored);
}

void add_precompiled(const Cache& cache, Api api, const std::string& target,
                     const std::string& driver) {
  const Key key = make_key({.image = Image::owning(ImageFormat::Spirv, "code")},
                           TargetIdentity{api, target, driver});
  publish(Tree::open_or_create(cache.root), key.digest(), encode_entry(key, {}, "binary", ""),
          Existing::Keep, 0);
}

} // namespace

TEST_CASE("entries go through an S3 server and come back, whatever happens to it") {
  const S3Server server;
  const Site site{"s3://bucket", server.variables()};
  check_round_trip(site.folder("a b+c%/ü"));
  check_round_trip(site.folder("%2f&a=b;c,?#~*('!$:)"));
  check_concurrent_pushes(site.folder("concurrent"));
  check_damage(site.folder("damage"), sample_group, [&](const auto& path, const auto& file) {
    server.overwrite("damage/" + path, file);
  });

  // S3 lists a thousand at a time.
  const Machine sender(site.folder("pages"));
  sender.fill(1010);
  CHECK(sender.push() == 1010);
  CHECK(sender.report("push")["present"].integer() == 1010);

  Machine other(site.folder("concurrent"));
  other.fill(1, 100);
  other.variables["AWS_SECRET_ACCESS_KEY"] = "hush-wrong";
  other.check_fails("pull", {}, "403 (SignatureDoesNotMatch)");

  // Credentials that lie in the home folder are not looked for.
  const std::string file = other.scratch.write(
      "home/.aws/credentials", "[default]\naws_access_key_id = hush-id\n"
                               "aws_secret_access_key = hush/key+\n[stale]\n"
                               "aws_access_key_id=hush-old\naws_secret_access_key=hush\n");
  other.variables = {{"AWS_ENDPOINT_URL_S3", server.port().url()}};
  CHECK(other.pull() == 50);
  other.check_fails("push", {}, "Set AWS_ACCESS_KEY_ID");
  other.variables["AWS_SHARED_CREDENTIALS_FILE"] = file;
  CHECK(other.push() == 1);
  other.variables["AWS_PROFILE"] = "stale";
  other.check_fails("pull", {}, "403");

  WebServer front(&server);
  Site through_front = site.folder("faults");
  through_front.variables["AWS_ENDPOINT_URL"] = front.url("");
  check_failing_server(through_front, front);

  Machine careful(through_front);
  careful.variables["AWS_ENDPOINT_URL"] = front.tls_url("");
  careful.check_fails("pull", {}, "AWS_CA_BUNDLE");
  careful.variables["AWS_CA_BUNDLE"] = front.certificate();
  CHECK(careful.pull() == 30);
}

TEST_CASE("entries go through a web server and come back, whatever happens to it") {
  WebServer server;
  for (const Site& site : {dav_site(server), index_site(server), Site{server.url("/json")}}) {
    check_round_trip(site.folder("a%20b+c"));
    check_concurrent_pushes(site.folder("concurrent"));
  }
  check_damage(index_site(server).folder("damage"), sample_group,
               [&](const auto& path, const auto& file) {
                 write_file(server.file("/index/damage/" + path), read_file(file));
               });
  check_failing_server(dav_site(server).folder("faults"), server);
}

TEST_CASE("entries go through a folder and come back") {
  const Scratch disk;
  const Site site{disk.path()};
  check_round_trip(site.folder("a b+c%20"));
  check_round_trip({"file://" + disk / "url%20folder"});
  CHECK(exists(disk / "url folder/v1"));
  check_concurrent_pushes(site.folder("concurrent"));
  CHECK(files_under(disk / "concurrent").size() == 50);
  check_damage(site.folder("damage"), sample_group, [&](const auto& path, const auto& file) {
    write_file(disk / ("damage/" + path), read_file(file));
  });
}

TEST_CASE("a folder that a web server serves is the same remote") {
  const WebServer server;
  const Machine sender({server.file("/dav/deep")});
  sender.fill(3);
  REQUIRE(sender.push() == 3);
  Machine receiver(dav_site(server));
  receiver.url = server.url("/dav/deep");
  CHECK(receiver.pull() == 3);
}

TEST_CASE("a folder that is missing, open to all, a cache or a file is no remote") {
  const Scratch disk;
  Machine machine({disk / "unmounted/kernels"});
  machine.fill(1);
  machine.check_fails("push", {}, "mount or create it", 2);
  machine.url = disk / "kernels";
  machine.check_fails("pull", {}, "there is no folder", 2);
  CHECK(machine.push({"--dry-run"}) == 1);
  CHECK(std::filesystem::is_empty(disk.path()));

  REQUIRE(machine.push() == 1);
  REQUIRE(::chmod(machine.url.c_str(), 0777) == 0);
  const std::pair<std::string, std::string> cases[] = {{machine.url, "writable for everybody"},
                                                       {machine.root, "is a cache"},
                                                       {disk.write("pack", ""), "'import'"}};
  for (const auto& [url, words] : cases) {
    machine.url = url;
    machine.check_fails("push", {}, words, 2);
    machine.check_fails("pull", {}, words, 2);
  }
}

TEST_CASE("a push follows no link in a folder, and shares as that folder does") {
  const Scratch disk;
  const Machine machine({disk.folder("team")});
  const std::string key = machine.fill(1).front().key;
  const std::string group = concat(machine.url, "/v1/", sample_group);
  REQUIRE(::chmod(machine.url.c_str(), 02770) == 0);
  run_ok(
      launched_by({"sh", "-c", R"(umask 077; exec "$@")", "sh"}, machine.transfer_command("push")));
  CHECK(os::status_of(group).value().permissions == 02775);
  CHECK(os::status_of(concat(group, '/', key)).value().permissions == 0664);

  std::filesystem::remove_all(group);
  std::filesystem::create_directory_symlink(disk.folder("outside"), group);
  machine.check_fails("push", {}, "is not a folder");
  CHECK(files_under(disk / "outside").empty());
}

TEST_CASE("push --no-inputs sends only machine code, and first says what it leaves out") {
  const WebServer server;
  const Machine sender(dav_site(server));
  sender.fill(2);
  const std::string key = add_entry(sender, {.is_machine_code = true}).key;
  const os::ProcessResult result = expect_success(sender.attempt("push", {"--no-inputs"}));
  CHECK(result.errors.find("leaves out 2 entries") < result.errors.find("MKCOL"));
  CHECK(Json(result.output)["withheld"].integer() == 2);
  CHECK(Json(result.output)["remaining"].integer() == 0);
  const Machine receiver(dav_site(server));
  CHECK(receiver.pull() == 1);
  CHECK(receiver.json("show", {key})["inputs_size"].integer() == 0);
}

TEST_CASE("S3's passing errors are tried again, and the others come with their remedy") {
  const WebServer server;
  Machine machine({"",
                   {{"AWS_ENDPOINT_URL", server.url("/errors")},
                    {"AWS_ACCESS_KEY_ID", "hush-id"},
                    {"AWS_SECRET_ACCESS_KEY", "hush-key"}}});
  machine.fill(1);
  const auto attempts = [&](const std::string& code, int status, const std::string& words) {
    const std::size_t before = server.count_answers("PUT", status);
    machine.url = "s3://" + code;
    machine.check_fails("push", {"--retries", "2"}, words);
    // The server answers one request at a time, so it has logged those once it has answered this.
    machine.pull();
    return server.count_answers("PUT", status) - before;
  };
  CHECK(attempts("RequestTimeout", 400, "400 (RequestTimeout)") == 3);
  CHECK(attempts("Throttling", 400, "400 (Throttling)") == 3);
  CHECK(attempts("InvalidArgument", 400, "400 (InvalidArgument)") == 1);
  CHECK(attempts("ExpiredToken", 400, "have expired. Get new ones, and put them in AWS_ACCESS") ==
        1);
  CHECK(attempts("TemporaryRedirect", 307, "region, eu-west-1, and AWS_ENDPOINT_URL to") == 1);

  machine.variables = {{"AWS_ENDPOINT_URL", server.url("/errors")},
                       {"AWS_SHARED_CREDENTIALS_FILE",
                        machine.scratch.write("keys", "[default]\naws_access_key_id = hush-id\n"
                                                      "aws_secret_access_key = hush\n")}};
  CHECK(attempts("ExpiredToken", 400, "in the file that AWS_SHARED_CREDENTIALS_FILE") == 1);
}

TEST_CASE("a folder that appears right after the server has denied it is listed") {
  WebServer server;
  // It has no index, and answers a connection's first PROPFIND with 404.
  const Site site{server.url("/late")};
  const Machine sender(site);
  sender.fill(3);
  CHECK(sender.push() == 3);
  CHECK(Machine(site).pull() == 3);
}

TEST_CASE("a server that answers any method with its index is listed") {
  const WebServer server;
  const Site site{server.url("/plain")};
  const Machine sender(site);
  sender.fill(3);
  CHECK(sender.push() == 3);
  CHECK(Machine(site).pull() == 3);
}

TEST_CASE("entries that are listed and not delivered are reported") {
  const WebServer server;
  const Machine sender(index_site(server));
  sender.fill(2);
  REQUIRE(sender.push() == 2);
  server.set_fault("404");
  const os::ProcessResult result = expect_success(Machine(index_site(server)).attempt("pull"));
  CHECK(Json(result.output)["vanished"].integer() == 2);
  CHECK_THAT(result.errors, contains("that it does not deliver"));
}

TEST_CASE("a URL in the wrong place is repeated without its password") {
  const Port port;
  const std::string user = GENERATE(concat("alice:", web_password), concat(secret_mark, "-token"));
  const std::string url = concat("http://", user, "@127.0.0.1:", port.number(), "/k");
  const Cache cache;
  for (const os::ProcessResult& result :
       {cache.cli(url), cache.cli("import", {url}), cache.cli("export", {"pack", url})}) {
    CHECK_THAT(result.errors, contains("@127.0.0.1") && !contains(secret_mark));
  }
}

TEST_CASE("a DPC++ program that one machine has run needs no build on the next") {
  Stack::intel_cpu();
  const S3Server s3;
  const WebServer web;
  check_dpcpp_program({"s3://bucket/program", s3.variables()});
  check_dpcpp_program(dav_site(web));
}

TEST_CASE("a web server gets credentials only as the user has given them") {
  const WebServer server;
  Machine machine({server.url("/dav")});
  machine.fill(1);
  machine.scratch.write("home/.netrc", concat("default login alice password ", web_password));
  machine.check_fails("push", {}, "401. Set SYCLCACHE_HTTP_USER");

  const std::string host = server.url("").substr(std::string_view("http://").size());
  machine.url = concat("http://alice:hush%2Fp%40ss@", host, "/dav");
  CHECK(machine.push() == 1);
  machine.url = concat("http://alice:hush-wrong@", host, "/dav");
  machine.check_fails("pull", {}, "401. Check the credentials");
  machine.check_fails("pull", {machine.url}, "one URL", 2);
  machine.check_fails("push", {machine.url}, "must be keys", 2);
  machine.url = concat("http://alice:", web_password, '@', host, "/dav");
  machine.check_fails("pull", {}, "%-escapes", 2);

  machine.variables["SYCLCACHE_HTTP_CREDENTIALS_FILE"] =
      machine.scratch.write("credentials", concat("user = alice\npassword = ", web_password));
  machine.url = server.url("/moved");
  machine.check_fails("push", {}, "Redirects are not followed");
  CHECK_FALSE(server.elsewhere().has_caller());

  machine.url = server.tls_url("/dav/secure");
  machine.check_fails("push", {}, "certificate is not trusted");
  CHECK_FALSE(exists(server.file("/dav/secure")));
  machine.variables["SYCLCACHE_HTTP_CA_BUNDLE"] = server.certificate();
  CHECK(machine.push() == 1);

  machine.url = server.url("/blind");
  machine.push();
  machine.check_fails("pull", {}, "autoindex");

  machine.url = server.elsewhere().url();
  machine.check_fails("pull", {"--timeout", "1s", "--retries", "0"}, "did not answer in time");
}

TEST_CASE("a session token goes with a request to a bucket, and nowhere else") {
  const WebServer server;
  Machine machine({"s3://session",
                   {{"AWS_ENDPOINT_URL", server.url("")},
                    {"AWS_ACCESS_KEY_ID", "hush-id"},
                    {"AWS_SECRET_ACCESS_KEY", "hush-key"}}});
  machine.check_fails("pull", {}, "403. Check the credentials");
  machine.variables["AWS_SESSION_TOKEN"] = "hush-session";
  CHECK(machine.pull() == 0);
}

TEST_CASE("a pause that would outlast the time limit is not begun, and the cause is named") {
  const WebServer server;
  const Machine machine(index_site(server));
  machine.fill(1);
  server.set_fault("429");
  // Without Retry-After, all retries would fit.
  machine.check_fails("push", {"--time-limit", "9s"}, "answers 429");
  wait_until([&] { return server.count_answers("PUT", 429) > 0; });
  CHECK(server.count_answers("PUT", 429) == 1);
}

TEST_CASE("a root that programs would not trust is not pushed") {
  const WebServer server;
  const Machine machine(dav_site(server));
  machine.fill(1);
  REQUIRE(::chmod(machine.root.c_str(), 0777) == 0);
  const os::ProcessResult result = machine.attempt("push");
  CHECK(result.status == 2);
  CHECK_THAT(result.errors, contains("writable for everybody"));
  CHECK(files_under(server.file("/dav")).empty());
}

TEST_CASE("another user's root is passed on only if it is named") {
  if (::geteuid() != 0) {
    skip("only root can give a folder away.");
  }
  const WebServer server;
  const Machine machine(dav_site(server));
  machine.fill(1);
  REQUIRE(::chown(machine.root.c_str(), 12345, 12345) == 0);
  for (const Arguments& arguments :
       {Arguments{paths::cli, "push", machine.url}, {paths::cli, "export", "pack.tar.zst"}}) {
    os::Command command = clean_command(machine.scratch, arguments);
    command.environment["SYCLCACHE_DIR"] = machine.root;
    const os::ProcessResult result = run(command);
    CHECK(result.status == 2);
    CHECK_THAT(result.errors, contains("belongs to user 12345"));
  }
  CHECK(machine.push() == 1);
}

TEST_CASE("a pull evicts nothing, even if the record of disk use is too high") {
  const WebServer server;
  const Machine sender(dav_site(server));
  sender.fill(9, 0, 100'000);
  REQUIRE(sender.push() == 9);
  const Machine other_sender(dav_site(server).folder("other"));
  other_sender.fill(7, 100, 100'000);
  REQUIRE(other_sender.push() == 7);

  Machine small(dav_site(server));
  small.variables["SYCLCACHE_MAX_SIZE"] = "1M";
  REQUIRE(small.pull() == 9);
  const std::vector<ListedEntry> entries = small.entries();
  for (const ListedEntry& entry : std::span(entries).first(7)) {
    std::filesystem::remove(entry.path);
  }
  small.url = other_sender.url;
  CHECK(small.pull() == 7);
  CHECK(small.entries().size() == 9);
}

TEST_CASE("a pull fetches only what is asked for and has room") {
  const WebServer server;
  const Site site = GENERATE(true, false) ? dav_site(server) : index_site(server);
  const Machine sender(site);
  add_precompiled(sender, Api::OpenCl, "intel_gpu_pvc", "any");
  add_precompiled(sender, Api::LevelZero, "intel_gpu_pvc", "1");
  add_precompiled(sender, Api::OpenCl, "intel_gpu_bmg_g21", "any");
  sender.fill(20, 0, 100'000);
  CHECK(sender.push() == 23);

  Machine small(site);
  CHECK(small.pull({"--target", "pvc", "--api", "opencl"}) == 1);
  CHECK(small.pull({"--target", "pvc,dg1"}) == 1);
  CHECK(server.count_answers("GET", 200) == 2);

  CHECK_THAT(small.attempt("pull", {"--dry-run", "--target", ","}).errors, contains("no target"));
  CHECK_THAT(small.attempt("push", {"--target", "pvc,dg1"}).errors, contains("matches nothing"));

  small.variables["SYCLCACHE_MAX_SIZE"] = "1M";
  const Json first = small.report("pull");
  CHECK(first["pulled"].integer() == 10);
  CHECK(first["no_room"].integer() == 11);
  CHECK(small.pull() == 0);
  CHECK(small.stats().evictions == 0);
  small.variables["SYCLCACHE_MODE"] = "read-only";
  small.check_fails("pull", {}, "read-only", 2);
}

TEST_CASE("a GPU pulls the precompiled entries that serve it") {
  const Stack stack = Stack::sid_gpu("pvc");
  const WebServer server;
  const Machine sender(dav_site(server));
  add_precompiled(sender, Api::OpenCl, "intel_gpu_pvc", "1");
  add_precompiled(sender, Api::OpenCl, "intel_gpu_bmg_g21", "any");
  const std::string kernel = write_kernel(sender.scratch, 1);
  const Arguments precompile = {"--api", "opencl", kernel, "--target"};
  for (const Arguments& more : {Arguments{"pvc"}, {"pvc", "--any-driver"}, {"native"}}) {
    os::Command command = sender.command("precompile", precompile);
    command.arguments.insert(command.arguments.end(), more.begin(), more.end());
    run_ok(stack.wrap(command));
  }
  CHECK(sender.push() == 5);

  const Machine receiver(dav_site(server));
  run_ok(stack.wrap(receiver.transfer_command("pull", {"--target", "native"})));
  CHECK(receiver.entries().size() == 3);
  CHECK(Machine(dav_site(server)).pull({"--target", "pvc"}) == 4);
}

} // namespace syclcache::test
