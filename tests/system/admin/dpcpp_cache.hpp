#pragma once

#include "os/text.hpp"
#include "support/cache.hpp"
#include "support/catch.hpp"

#include <filesystem>
#include <set>

namespace syclcache::test {

namespace fs = std::filesystem;
using Kinds = std::set<std::string>;

inline std::size_t occurrences(const std::string& text, std::string_view word) {
  std::size_t count = 0;
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    ++count;
  }
  return count;
}

struct DpcppCache : Cache {
  /// With eviction on, so that DPC++ keeps its size file.
  os::Command program(Arguments arguments, const Stack& stack = Stack::intel_cpu(),
                      os::Environment settings = {}) const {
    arguments[0] = test_program(arguments[0]);
    os::Command command = clean_command(scratch, arguments);
    command.environment.merge(settings);
    command.environment.insert({{"SYCL_CACHE_PERSISTENT", "1"},
                                {"SYCL_CACHE_DIR", root},
                                {"SYCL_CACHE_TRACE", "1"},
                                {"SYCL_CACHE_MAX_SIZE", "1000000000"}});
    return stack.wrap(command);
  }

  /// The program checks its kernels' results.
  std::string run_kernels(int count) const {
    const std::string trace = test::run_ok(program({"many_kernels", concat(count)})).errors;
    return concat(occurrences(trace, "using cached device binary"), " hits, ",
                  occurrences(trace, "device binary has been cached"), " stores");
  }

  std::vector<std::string> files_ending(std::string_view suffix) const {
    std::vector<std::string> paths;
    for (const std::string& name : files_under(root)) {
      if (name.ends_with(suffix)) {
        paths.push_back(concat(root, '/', name));
      }
    }
    return paths;
  }

  std::string item_bytes() const {
    std::uint64_t total = 0;
    for (const char* suffix : {".bin", ".src"}) {
      for (const std::string& path : files_ending(suffix)) {
        total += fs::file_size(path);
      }
    }
    return concat(total);
  }

  Kinds problems(Arguments arguments, int expected_status) const {
    arguments.emplace_back("--json");
    const os::ProcessResult result = cli("verify", arguments);
    CAPTURE(result);
    CHECK(result.status == expected_status);
    Kinds kinds;
    for (const Json& problem : Json(result.output)["problems"].items()) {
      kinds.insert(problem["kind"].text());
    }
    return kinds;
  }

  void check_is_sound() const {
    const Json report = json("verify");
    CHECK(report["problems"].dump() == "[]");
    CHECK(report["litter"].integer() == 0);
    CHECK(files_ending(".lock").empty());
  }
};

inline void leave_stale(const std::string& path) {
  write_file(path, "");
  make_older(path, 3600);
}

} // namespace syclcache::test
