// The Debian package, unpacked and used with the checkout and the build out of sight.
#include "support/client.hpp"
#include "system/entries.hpp"

namespace syclcache::test {

TEST_CASE("The .deb has what Debian expects, and caches a program with the checkout gone",
          "[linkage]") {
  need_installed("/usr/bin/dpkg-shlibdeps");
  need_installed("/usr/bin/file");
  const Stack stack = Stack::pocl();
  const Scratch scratch;
  const auto shell = [&](const std::string& script) {
    return run_ok(clean_command(scratch, {"sh", "-ec", script, paths::cmake, paths::build_dir}))
        .output;
  };
  shell(R"("${0%/*}/cpack" --config "$1/CPackConfig.cmake" -B . -D CPACK_PACKAGE_CONTACT=Packager
           dpkg-deb --raw-extract syclcache_*.deb root)");

  CHECK_THAT(shell("dpkg-deb --field syclcache_*.deb Depends"),
             contains("libc6 (>= ") && contains("libstdc++6 (>= ") && contains("libarchive13") &&
                 contains("libcurl4"));
  CHECK_THAT(read_file(scratch / "root/DEBIAN/control"), contains("Maintainer: Packager\n"));
  CHECK_THAT(read_file(scratch / "root/usr/share/doc/syclcache/copyright"),
             contains("Apache-2.0 WITH LLVM-exception") && contains("Zstandard"));
  CHECK_THAT(read_file(scratch / "root/usr/share/doc/syclcache/linked-in/libspdlog-dev"),
             contains("Permission is hereby granted"));
  CHECK(shell("ls root") == "DEBIAN\nusr\n");
  CHECK(read_file(scratch / "root/DEBIAN/triggers") == "activate-noawait ldconfig\n");
  shell("cd root && md5sum --check --quiet DEBIAN/md5sums");
  CHECK_THAT(shell("zcat root/usr/share/man/man1/syclcache.1.gz"), contains("precompile"));
  for (const char* file :
       {"bash-completion/completions/syclcache", "zsh/vendor-completions/_syclcache",
        "fish/vendor_completions.d/syclcache.fish"}) {
    CHECK_THAT(read_file(scratch / "root/usr/share/" + file), contains("older-than"));
  }
  CHECK_THAT(read_file(scratch / "root/usr/lib/systemd/system/syclcache-sweep.service"),
             contains("ExecStart=\"/usr/bin/syclcache-sweep\"\n"));
  CHECK_THAT(shell("ls root/usr/share/systemd/user"),
             contains("refill.path") && contains("refill.service") && contains("refill.timer"));

  Arguments program = client({write_kernel(scratch, 7)});
  run_ok(clean_command(scratch, {"cp", program[0], "program"}));
  program[0] = "./program";
  const auto installed = [&](const Arguments& verb, const Arguments& arguments = {}) {
    const os::Command command = launched_by({scratch / "root/usr/bin/syclcache"},
                                            launched_by(verb, clean_command(scratch, arguments)));
    return run_ok(with_mounts({"--tmpfs", paths::source_dir, "--tmpfs", paths::build_dir},
                              stack.wrap(command)))
        .output;
  };
  CHECK(installed({"run", "--wait", "--"}, program) == result_line(7));
  CHECK(installed({"run", "--"}, program) == result_line(7));
  const Json stats(installed({"stats", "--json"}));
  CHECK(stats["builds"].integer() == 1);
  CHECK(stats["hits"].integer() == 1);
  CHECK(Json(installed({"list", "--json"}))["entries"].items().size() == 1);
  CHECK(Json(installed({"verify", "--json"}))["checked"].integer() == 1);
  CHECK(Json(installed({"devices", "--json", "--api", "opencl"}))["devices"].items().size() == 1);
}

} // namespace syclcache::test
