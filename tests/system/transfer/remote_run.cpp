#include "support/client.hpp"
#include "support/skip.hpp"
#include "system/transfer/fixture.hpp"

#include <csignal>

#include <unistd.h>

namespace syclcache::test {
namespace {

/// `run --remote` on a shell script, whose arguments are the client with a kernel of that value.
os::Command remote_job(const Machine& machine, int value, const std::string& script,
                       Arguments options = {}) {
  options.insert(options.end(), {"--remote", machine.url, "--", "sh", "-c", script, "sh"});
  const Arguments program = client({write_kernel(machine.scratch, value)});
  options.insert(options.end(), program.begin(), program.end());
  return Stack::pocl().wrap(machine.command("run", options));
}

} // namespace

TEST_CASE("run --remote shares what a job builds, also when the job fails") {
  const WebServer server;
  const Site site = dav_site(server);
  const auto on_server = [&] { return files_under(server.file("/dav")).size(); };

  const Machine first(site);
  first.fill(1);
  const os::ProcessResult failed = run(launched_by({"sh", "-c", R"(echo input | "$@")", "sh"},
                                                   remote_job(first, 1, R"(cat; "$@"; exit 7)")));
  CAPTURE(failed);
  CHECK(failed.status == 7);
  CHECK(failed.output == "input\n" + result_line(1));
  CHECK(failed.errors.empty());
  // The entry that the job had no use for stays at home.
  CHECK(on_server() == 1);

  Machine second(site);
  second.variables["SYCLCACHE_MODE"] = "require-hit";
  const os::ProcessResult hit = run_ok(remote_job(second, 1, R"("$@")", {"--summary"}));
  CHECK_THAT(hit.errors, contains("Pulled 1 entry") && contains("1 hit, 0 builds"));

  for (const char* mode : {"off", "read-only"}) {
    Machine idle(site);
    idle.variables["SYCLCACHE_MODE"] = mode;
    run_ok(remote_job(idle, 1, "true"));
    CHECK(idle.entries().empty());
  }

  const Machine third(site);
  run_ok(remote_job(third, 2, R"("$@")", {"--no-push"}));
  CHECK(third.entries().size() == 2);
  CHECK(on_server() == 1);
  CHECK(run(remote_job(third, 3, R"("$@"; kill -USR1 $$)")).signal == SIGUSR1);
  CHECK(on_server() == 2);
}

TEST_CASE("a remote that is down or silent costs the job a warning and nothing else") {
  const Port port;
  const bool is_silent = GENERATE(false, true);
  if (is_silent) {
    port.play_dead();
  }
  const Machine machine({"http://alice:hush@127.0.0.1:" + port.number()});
  const os::ProcessResult result = run(remote_job(machine, 1, R"("$@")", {"--remote-wait", "2s"}));
  CAPTURE(result);
  CHECK(result.status == 0);
  CHECK(result.output == result_line(1));
  CHECK_THAT(result.errors, contains("pull") && contains("push") && contains("warning"));
  CHECK_THAT(result.errors, !contains("error") && !contains(secret_mark));
  CHECK(machine.entries().size() == 1);
  machine.check_is_sound();
}

TEST_CASE("a signal ends the wait for a remote") {
  const Port port;
  port.play_dead();
  Machine machine({port.url()});
  const bool is_before_job = GENERATE(true, false);
  // This mode pushes, and does not pull.
  machine.variables["SYCLCACHE_MODE"] = is_before_job ? "on" : "rebuild";
  os::ChildProcess job(remote_job(machine, 1, R"("$@"; exit 7)", {"--remote-wait", "1h"}));
  wait_until([&] { return port.has_caller(); });
  ::kill(job.id(), SIGTERM);
  const os::ProcessResult result = job.wait(patience);
  CAPTURE(result);
  CHECK(result.output == (is_before_job ? "" : result_line(1)));
  CHECK((is_before_job ? result.signal == SIGTERM : result.status == 7));
}

TEST_CASE("a signal during the pull keeps a container's first process from starting the job") {
  const Port port;
  port.play_dead();
  const Machine machine({port.url()});
  const Arguments container = {"bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--as-pid-1"};
  need_installed("/usr/bin/bwrap");
  if (!run(launched_by(container, clean_command(machine.scratch, {"true"}))).succeeded()) {
    skip("bwrap cannot make a PID namespace here.");
  }
  constexpr char script[] = R"((until [ -e "$0" ]; do sleep 0.05; done; kill $$) & exec "$@")";
  const os::Command command = machine.command(
      "run", {"--remote", machine.url, "--remote-wait", "1h", "--no-push", "--", "echo", "ran"});
  os::ChildProcess job(
      launched_by(container, launched_by({"sh", "-c", script, machine.scratch / "now"}, command)));
  wait_until([&] { return port.has_caller(); });
  machine.scratch.write("now", "");
  const os::ProcessResult result = job.wait(patience);
  CAPTURE(result);
  CHECK(result.output.empty());
  CHECK(result.status == 128 + SIGTERM);
}

TEST_CASE("run --remote shares through a folder") {
  const Scratch disk;
  const Machine first({disk.path()});
  CHECK(run_ok(remote_job(first, 1, R"("$@")")).errors.empty());
  Machine second({disk.path()});
  second.variables["SYCLCACHE_MODE"] = "require-hit";
  CHECK(run_ok(remote_job(second, 1, R"("$@")")).output == result_line(1));
}

TEST_CASE("run --no-inputs pushes no source, and keeps it at home") {
  const WebServer server;
  const Machine sender(dav_site(server));
  const Machine receiver(dav_site(server));
  const os::ProcessResult result = run_ok(remote_job(sender, 1, R"("$@")", {"--no-inputs"}));
  CHECK_THAT(result.errors, contains("leaves out 1 entry"));
  CHECK(split(result.errors, "\n").size() == 1);
  CHECK(files_under(server.file("/dav")).empty());

  Arguments job = client({"--build-only", write_kernel(sender.scratch, 1)});
  job.insert(job.begin(), {"--no-inputs", "--remote", sender.url, "--"});
  run_ok(Stack::debian12_gpu("pvc").wrap(sender.command("run", job)));
  REQUIRE(receiver.pull() == 1);
  const std::string key = receiver.entries().front().key;
  CHECK(receiver.json("show", {key})["inputs_size"].integer() == 0);
  CHECK(sender.json("show", {key})["inputs_size"].integer() > 0);
}

TEST_CASE("run --remote pushes nothing from another user's root") {
  if (::geteuid() != 0) {
    skip("only root can give a folder away.");
  }
  const WebServer server;
  const Machine machine(dav_site(server));
  const ListedEntry planted = machine.fill(1).front();
  make_older(planted.path, 60);
  REQUIRE(::chown(machine.root.c_str(), 12345, 12345) == 0);
  const os::ProcessResult result =
      run_ok(machine.command("run", {"--remote", machine.url, "--", "touch", planted.path}));
  CHECK_THAT(result.errors, contains("nothing will be pushed"));
  CHECK(files_under(server.file("/dav")).empty());
}

} // namespace syclcache::test
