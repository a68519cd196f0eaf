#pragma once

#include "os/text.hpp"
#include "support/cache.hpp"
#include "support/catch.hpp"

#include <filesystem>

namespace syclcache::test {

inline const std::string debian_ocloc = "/usr/bin/ocloc";

inline std::string kernel_adding(int number) {
  return concat("kernel void compute(global uint* out) { out[0] += ", number, "; }\n");
}

/// A cache whose commands have a TMPDIR of their own, and a real ocloc behind a script that notes
/// its process id at each compilation.
struct Setup : Cache {
  std::string temporary = scratch.folder("temporary");
  std::string record = scratch.write("record", "");
  std::string ocloc = scratch / "ocloc";

  /// `fault` is shell code that runs in place of each compilation of SPIR-V.
  explicit Setup(const std::string& real = debian_ocloc, const std::string& fault = ":") {
    need_installed(real);
    variables = {{"TMPDIR", temporary}, {"RECORD", record}, {"REAL", real}};
    write_file(ocloc,
               concat("#!/bin/sh\n", "case $* in */input.*) echo $$ >>\"$RECORD\";; esac\n",
                      "case $* in */input.spv*) ", fault, ";; esac\n", "exec \"$REAL\" \"$@\"\n"));
    std::filesystem::permissions(ocloc, std::filesystem::perms::owner_all);
  }

  os::Command precompile(Arguments arguments, const std::string& target = "intel_gpu_pvc") const {
    arguments.insert(arguments.begin(), {"--ocloc", ocloc, "--target", target});
    return command("precompile", arguments);
  }

  std::vector<std::string> compilations() const { return split(read_file(record), "\n"); }
  bool is_tidy() const { return std::filesystem::is_empty(temporary) && litter().empty(); }

  void check_refused(const os::Command& refused, const std::string& message) const {
    const os::ProcessResult result = run(refused);
    CAPTURE(result);
    CHECK(result.status == 2);
    CHECK_THAT(result.errors, contains(message));
    CHECK(compilations().empty());
    CHECK(is_tidy());
  }
};

} // namespace syclcache::test
