#pragma once

#include "os/text.hpp"
#include "support/cache.hpp"

// What `explain` and `doctor` say, as text that a test can search.
namespace syclcache::test {

inline Json latest_miss(const Cache& cache) {
  return cache.json("explain", {"--limit", "1"})["misses"].items().at(0);
}

/// "CAUSE: REASON; REASON".
inline std::string why_it_missed(const Cache& cache) {
  const Json miss = latest_miss(cache);
  std::vector<std::string> reasons;
  for (const Json& reason : miss["reasons"].items()) {
    reasons.push_back(reason.text());
  }
  return concat(miss["cause"].text(), ": ", join(reasons, "; "));
}

/// Returns the system's OpenCL loader, altered so that it knows nothing of the layers' variable.
inline std::string loader_without_layers() {
  const std::string real = "/usr/lib/x86_64-linux-gnu/libOpenCL.so.1";
  need_installed(real);
  std::string loader = read_file(real);
  for (std::size_t at = 0; (at = loader.find("OPENCL_LAYERS", at)) != std::string::npos;) {
    loader[at] = 'X';
  }
  return loader;
}

struct Diagnosis {
  std::optional<int> status;
  Json json;
  /// What was written to standard error.
  std::string errors;
  /// A line "CHECK: TEXT -- REMEDY" for each. It throws if one has no remedy.
  std::string problems;
  /// A line "STATUS CHECK: TEXT" for each finding.
  std::string all;

  /// Takes a command that runs `doctor --json`.
  explicit Diagnosis(const os::Command& command) : Diagnosis(run(command)) {}

  explicit Diagnosis(const os::ProcessResult& result)
      : status(result.status), json(result.output), errors(result.errors) {
    for (const Json& finding : json["findings"].items()) {
      const std::string line = concat(finding["check"].text(), ": ", finding["text"].text());
      all += concat(finding["status"].text(), ' ', line, '\n');
      if (finding["status"].text() == "problem") {
        problems += concat(line, " -- ", finding["remedy"].text(), '\n');
      }
    }
  }
};

} // namespace syclcache::test
