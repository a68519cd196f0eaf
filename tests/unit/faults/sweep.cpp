#include "unit/faults/sweep.hpp"

#include "support/catch.hpp"
#include "support/random.hpp"

#include <climits>
#include <cstring>
#include <map>

#include <unistd.h>

namespace syclcache::test {
namespace {

std::string path_behind(int descriptor) {
  char path[PATH_MAX];
  const ssize_t size = ::readlink(concat("/proc/self/fd/", descriptor).c_str(), path, sizeof path);
  const std::string_view text(path, std::max<ssize_t>(size, 0));
  return std::string(text.substr(0, text.find(" (deleted)")));
}

bool is_unused_shard(std::string_view name) {
  static const std::set<std::string, std::less<>> used = [] {
    std::set<std::string, std::less<>> names;
    for (int number = 0; number < entry_count; ++number) {
      names.insert(shard_name(shard_of(key_number(number).digest())));
    }
    return names;
  }();
  return name.size() == 2 && is_hex(name) && !used.contains(name);
}

using Persistence = Fault::Persistence;

std::vector<Fault> faults_at(const CallSite& step, Random& random) {
  std::vector<Fault> faults = {{step, EINTR}};
  constexpr int errors[] = {ENOSPC, EIO, ESTALE, EMFILE};
  const int lasting = random.pick(errors);
  for (const int error : errors) {
    faults.push_back({step, error, Persistence::Transient});
    if (error == lasting || is_long_mode()) {
      faults.push_back({step, error, Persistence::Permanent});
    }
  }
  if (step.call == "read" || step.call == "write") {
    faults.push_back({step, Interception::cut_short});
  }
  if (step.call == "write") {
    faults.push_back({step, ENOSPC, Persistence::FillingDisk});
  }
  return faults;
}

std::vector<Fault> choose_faults(const std::vector<CallSite>& steps, bool is_slow, Random& random) {
  std::vector<Fault> chosen = {{steps.at(0), EINTR, Persistence::Permanent},
                               {steps.at(0), Interception::cut_short, Persistence::Permanent}};
  for (const CallSite& step : steps) {
    std::vector<Fault> faults = faults_at(step, random);
    if (is_slow && !is_long_mode()) {
      std::erase_if(faults, [](const Fault& fault) { return fault.is_harmless(); });
      faults = {random.pick(faults)};
    }
    if (!step.is_routine) {
      std::ranges::copy_if(faults, std::back_inserter(chosen), [&](const Fault&) {
        return is_long_mode() || random.one_in(trials_per_sample());
      });
    } else if (is_long_mode() || random.one_in(std::uint64_t{200} * trials_per_sample())) {
      chosen.push_back(random.pick(faults));
    }
  }
  return chosen;
}

int error_after_step(const Fault& fault, const Call& call, Random& random) {
  if (fault.persistence == Persistence::FillingDisk) {
    return call.name == "write" ? fault.error : 0;
  }
  return fault.is_transient() || (fault.error == EINTR && random.one_in(2)) ? 0 : fault.error;
}

std::string words_for(const Fault& fault) {
  constexpr std::string_view prefixes[] = {"only at ", "from then on, at ", "in the middle of "};
  return concat(fault.error < 0 ? "Cut short" : std::strerror(fault.error), ", ",
                prefixes[static_cast<int>(fault.persistence)], fault.step.words());
}

std::size_t open_descriptors() {
  return os::Directory::open("/proc/self/fd")->names().size();
}

/// Runs the work with one fault. Returns false if the run did not come to the step.
bool run_with(const Fault& fault, const CacheCopy& copy, const Trial& trial, Random& random) {
  StepMatcher matcher(fault.step, copy);
  const Interception interception([&](const Call& call) {
    if (matcher.matches(call)) {
      return fault.persistence == Persistence::FillingDisk ? Interception::cut_short : fault.error;
    }
    return matcher.has_matched() ? error_after_step(fault, call, random) : 0;
  });
  trial.work(copy);
  return matcher.has_matched();
}

} // namespace

std::string target_of(const Call& call, const Scratch& folder) {
  if (is_unused_shard(call.path)) {
    return "an unused shard";
  }
  std::string path = call.path.starts_with('/') ? std::string(call.path)
                     : call.path.empty()        ? path_behind(call.descriptor)
                                         : concat(path_behind(call.descriptor), '/', call.path);
  if (const std::size_t random = path.find(".tmp."); random != std::string::npos) {
    path.replace(random, std::string::npos, ".tmp");
  }
  return path.starts_with(folder.path()) ? '.' + path.substr(folder.path().size()) : path;
}

std::vector<CallSite> steps_of(const Scratch& folder, const std::function<void()>& work,
                               const Interception::Observer& tamper) {
  std::vector<CallSite> steps;
  std::map<std::pair<std::string_view, std::string>, int> counts;
  {
    const Interception interception([&](const Call& call) {
      const std::string target = target_of(call, folder);
      steps.push_back({call.name, target, counts[{call.name, target}]++});
      return tamper ? tamper(call) : 0;
    });
    work();
  }
  for (CallSite& step : steps) {
    const int count = counts[{step.call, step.target}];
    step.is_routine = count > 32 && step.occurrence > 1 && step.occurrence < count - 1;
  }
  return steps;
}

void sweep(const CacheFolder& original, const Trial& trial) {
  const CacheCopy untroubled(original);
  const std::vector<CallSite> steps = steps_of(untroubled, [&] { trial.work(untroubled); });
  trial.check(untroubled, {});

  Random random;
  const std::vector<Fault> faults = choose_faults(steps, trial.is_slow, random);
  const std::size_t descriptors = open_descriptors();
  std::size_t struck = 0;
  for (const Fault& fault : faults) {
    INFO(words_for(fault));
    const CacheCopy copy(original);
    const bool has_struck = run_with(fault, copy, trial, random);
    struck += has_struck ? 1 : 0;
    REQUIRE(open_descriptors() == descriptors);
    trial.check(copy, has_struck ? fault : Fault{});
  }
  std::puts(concat(struck, " faults in a run of ", steps.size(), " calls").c_str());
  // A store counts a random shard now and then, so a few calls are not in every run.
  REQUIRE(struck * 4 > faults.size() * 3);
}

} // namespace syclcache::test
