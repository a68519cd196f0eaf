#pragma once

#include "cli/verb.hpp"
#include "key/digest.hpp"

// This is the part of `run --remote` that pulls entries before the program and pushes after it.
namespace syclcache::cli {

inline constexpr Option remote_option{"--remote", "URL",
                                      "Pull from there before, and push what is new after"};
inline constexpr Option remote_wait_option{"--remote-wait", "TIME",
                                           "The most that both may take together; by default 60s"};
inline constexpr Option no_push_option{"--no-push", "", "With --remote, only pull"};
inline constexpr Option run_no_inputs_option{"--no-inputs", "",
                                             "With --remote, push no source, SPIR-V or build log"};

/// RemoteSync runs syclcache-transfer before and after the job, which is the user's program. Every
/// failure is only a warning. Without --remote, or where the mode forbids it, it does nothing.
class RemoteSync {
public:
  /// Throws InvalidValue for wrong usage.
  explicit RemoteSync(const Invocation& invocation);

  /// Pulls, and notes what the store holds. If a signal asks us to end meanwhile, it does not
  /// return.
  void before_job();

  /// Returns whether after_job() has anything to do.
  bool will_push() const { return pushes_; }

  /// Pushes the entries that are new or were used since before_job(). A signal that asks us to end
  /// only cuts the push short.
  void after_job();

private:
  using UseTimes = std::map<Digest, os::Time>;

  UseTimes scan_store() const;
  /// Runs one push or pull. Returns the signal that interrupted it, or 0.
  int transfer(const std::string& verb, const std::vector<std::string>& options,
               const std::vector<std::string>& keys, os::Duration limit);

  const Invocation& invocation_;
  os::Duration time_left_;
  bool pulls_ = false;
  bool pushes_ = false;
  UseTimes before_;
};

} // namespace syclcache::cli
