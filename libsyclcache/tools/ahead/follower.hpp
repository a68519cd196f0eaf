#pragma once

#include "ahead/guess_builder.hpp"
#include "ahead/idle_cores.hpp"
#include "ahead/recorder.hpp"
#include "cache/journal.hpp"

#include <list>
#include <map>

namespace syclcache {

/// Follows one run of a program: it reads the journals of its processes, keeps its profile, and
/// passes its requests on to those who build ahead. Only the pool's main thread uses it.
class Follower {
public:
  /// The cache must outlive this object.
  Follower(Cache& cache, std::string helper, RunFacts facts);
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;
  ~Follower();

  const RunFacts& facts() const { return run_->facts; }

  /// Takes the files that the process has given to its helper. Throws std::system_error.
  void add_process(pid_t id, os::File journal, os::File place);

  /// Reads what is new in the journals, forgets the processes that have ended, and saves the
  /// profile when that is due.
  void update();

  bool has_ended() const { return processes_.empty(); }
  /// Returns how long ago the program last asked for anything.
  os::Duration quiet_time() const { return since_news_.elapsed(); }
  /// Returns the cores on which any of its processes may run.
  CoreSet cores() const;

  /// Returns the processor time that its processes have used since the last call.
  os::Duration take_processor_time();

  /// There is one for each kind of device on which the program has missed.
  const std::map<Digest, std::shared_ptr<GuessBuilder>>& builders() const { return builders_; }

private:
  struct Process {
    Process(pid_t its_id, os::File file) : id(its_id), journal(std::move(file)) {}

    pid_t id;
    JournalReader journal;
    std::optional<os::Duration> processor_time;
    /// These are the builders of its devices, by the numbers in its notes.
    std::vector<std::shared_ptr<GuessBuilder>> devices;
  };

  void read_note(Process& process, std::string_view name, std::string_view value);
  void add_request(std::string key, std::string_view record, bool is_miss);
  void save_if_due();

  Cache& cache_;
  std::string helper_;
  std::shared_ptr<Run> run_;
  ProfileRecorder recorder_;
  std::list<Process> processes_;
  std::map<Digest, std::shared_ptr<GuessBuilder>> builders_;
  /// These are the keys that any of its processes has noted, and the large images.
  std::set<Digest> keys_;
  std::set<Digest> images_;
  os::Stopwatch since_news_;

  /// While the profile has unsaved news, these results of announce_profile() make the verbs wait.
  std::vector<os::File> places_;
  std::optional<os::Stopwatch> since_unsaved_;
  os::Duration time_to_save_{};
};

} // namespace syclcache
