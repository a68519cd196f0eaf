#pragma once

#include "key/key.hpp"
#include "os/clock.hpp"
#include "os/environment.hpp"

#include <atomic>
#include <deque>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include <sys/types.h>

namespace syclcache {

/// Describes a running program, as its first process has introduced itself.
struct RunFacts {
  std::string program;
  std::string executable;
  /// This ends in a slash.
  std::string working_folder;
  std::string summary_file;
  os::Environment environment;
  os::Time start = os::now();
};

/// A request that the program has made.
struct SeenRequest {
  std::string key;
  bool is_miss = false;
};

/// A Run is what the processes of one program, such as the ranks of a job, have asked for so far.
/// The pool's main thread adds to it, and the threads that build ahead read it.
class Run {
public:
  explicit Run(RunFacts its_facts) : facts(std::move(its_facts)) {}

  void add(SeenRequest request) {
    const Digest digest = request_digest(request.key);
    const std::lock_guard lock(mutex_);
    asked_.insert(digest);
    requests_.push_back(std::move(request));
  }

  /// Returns the requests from this position on.
  std::vector<SeenRequest> requests_from(std::size_t first) const {
    const std::lock_guard lock(mutex_);
    return {requests_.begin() + static_cast<std::ptrdiff_t>(first), requests_.end()};
  }

  /// Takes a request_digest().
  bool has_asked_for(const Digest& request) const {
    const std::lock_guard lock(mutex_);
    return asked_.contains(request);
  }

  void add_file_with_images(const std::string& path) {
    const std::lock_guard lock(mutex_);
    files_.insert(path);
  }

  std::set<std::string> files_with_images() const {
    const std::lock_guard lock(mutex_);
    return files_;
  }

  const RunFacts facts;
  /// This is one of its processes that is alive.
  std::atomic<pid_t> process = 0;
  std::atomic<bool> has_ended = false;

private:
  mutable std::mutex mutex_;
  std::deque<SeenRequest> requests_;
  std::set<Digest> asked_;
  std::set<std::string> files_;
};

} // namespace syclcache
