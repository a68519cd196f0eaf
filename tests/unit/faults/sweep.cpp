#include "unit/faults/sweep.hpp"

#include "support/catch.hpp"
#include "support/random.hpp"

#include <cstring>

namespace syclcache::test {
namespace {

using Course = Fault::Course;

std::vector<Fault> faults_at(const Step& step, Random& random) {
  std::vector<Fault> faults = {{step, EINTR}};
  constexpr int errors[] = {ENOSPC, EIO, ESTALE, EMFILE};
  const int lasting = random.pick(errors);
  for (const int error : errors) {
    faults.push_back({step, error, Course::Passing});
    if (error == lasting || is_long_mode()) {
      faults.push_back({step, error, Course::Lasting});
    }
  }
  if (step.call == "read" || step.call == "write") {
    faults.push_back({step, Interception::cut_short});
  }
  if (step.call == "write") {
    faults.push_back({step, ENOSPC, Course::FillingDisk});
  }
  return faults;
}

std::vector<Fault> choose_faults(const std::vector<Step>& steps, bool is_slow, Random& random) {
  std::vector<Fault> chosen = {{steps.at(0), EINTR, Course::Lasting},
                               {steps.at(0), Interception::cut_short, Course::Lasting}};
  for (const Step& step : steps) {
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
  if (fault.course == Course::FillingDisk) {
    return call.name == "write" ? fault.error : 0;
  }
  return fault.is_passing() || (fault.error == EINTR && random.one_in(2)) ? 0 : fault.error;
}

std::string words_for(const Fault& fault) {
  constexpr std::string_view courses[] = {"only at ", "from then on, at ", "in the middle of "};
  return concat(fault.error < 0 ? "Cut short" : std::strerror(fault.error), ", ",
                courses[static_cast<int>(fault.course)], fault.step.words());
}

std::size_t open_descriptors() {
  return os::Directory::open("/proc/self/fd")->names().size();
}

/// False if the run did not come to the step.
bool run_with(const Fault& fault, const Copy& copy, const Trial& trial, Random& random) {
  Tripwire tripwire(fault.step, copy);
  const Interception interception([&](const Call& call) {
    if (tripwire.is_tripped_by(call)) {
      return fault.course == Course::FillingDisk ? Interception::cut_short : fault.error;
    }
    return tripwire.was_tripped() ? error_after_step(fault, call, random) : 0;
  });
  trial.work(copy);
  return tripwire.was_tripped();
}

} // namespace

void sweep(const Scene& scene, const Trial& trial) {
  const Copy untroubled(scene);
  const std::vector<Step> steps = steps_of(untroubled, [&] { trial.work(untroubled); });
  trial.check(untroubled, {});

  Random random;
  const std::vector<Fault> faults = choose_faults(steps, trial.is_slow, random);
  const std::size_t descriptors = open_descriptors();
  std::size_t struck = 0;
  for (const Fault& fault : faults) {
    INFO(words_for(fault));
    const Copy copy(scene);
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
