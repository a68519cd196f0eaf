#pragma once

#include "ahead/run.hpp"
#include "intel/cuttable.hpp"
#include "precompile/recorded/profile.hpp"

#include <functional>
#include <list>
#include <map>

// Chooses what to build ahead of a program on one device. The guesses, best first, are:
//
//   1. the steps of its profile, from the one that it has reached;
//   2. the other kernels of the large images that it has opened;
//   3. the images beside those that it has used, mostly in the direction in which it is going.
//
// The last two apply only while the program misses on what its profile does not have. A wrong guess
// costs idle time, and never gives wrong code, since keys are exact.
namespace syclcache {

/// The order of guesses is worked out anew for each one, so it follows the program. Only one thread
/// may use a Guesser at a time.
class Guesser {
public:
  /// Returns whether a build has yet to be done, and can be.
  using BuildTest = std::function<bool(const PredictedBuild&)>;

  /// The first three arguments must outlive the guesser.
  Guesser(const Cache& cache, Run& run, const Destination& destination, BuildTest is_missing);

  /// Notes a large image that the program builds in parts.
  void add_opened_image(BuildRequest whole);

  /// Returns the best guess that has not been returned before, or nothing if there is none or the
  /// program has not missed enough to justify another.
  std::optional<PredictedBuild> next();

  /// Notes that a guess is not going to be built, so that it does not count against later ones.
  void discount(const PredictedBuild& guess) { unused_.erase(request_digest(guess.request)); }

private:
  using Builds = std::list<PredictedBuild>;
  /// A lead is a place to look for guesses. Its builds are worked out when it is first reached.
  using Lead = std::optional<Builds>;

  /// Holds what is needed to find a request of the program among the profile's steps.
  struct StepIndex {
    std::map<Digest, std::size_t> by_request;
    std::multimap<std::string, std::size_t> by_image;
    std::map<std::string, std::size_t> by_kernel;
  };

  struct OpenedImage {
    PredictedBuild whole;
    std::shared_ptr<const CuttableRequest> request;
    /// These are the kernels that the program has got singly, in order.
    std::vector<std::size_t> used;
    std::map<KernelRange, Lead> parts;
    Lead entire;
  };

  void catch_up();
  void follow(const SeenRequest& seen);
  std::optional<std::size_t> find_step(const SeenRequest& seen, const Fields& key);
  void read_images_if_new(std::string_view description);

  bool offer(Lead& lead, const std::function<Builds()>& work_out);
  bool offer_from_profile(bool same_run);
  bool offer_from_opened_images();
  bool offer_from_neighbours();
  Builds builds_of_neighbour(std::size_t position);
  bool is_within(std::size_t at_first, std::size_t for_each_request) const;

  const Cache& cache_;
  Run& run_;
  const Destination& destination_;
  BuildTest is_missing_;

  std::size_t requests_followed_ = 0;
  /// This counts the program's misses, and the guesses that it has asked for.
  std::size_t needs_ = 0;
  std::size_t leads_worked_out_ = 0;
  std::uint64_t size_of_needs_ = 0;
  std::uint64_t size_of_last_miss_ = 0;
  /// These are the requests that have been guessed, and those of them that are still unused, with
  /// their sizes.
  std::set<Digest> guessed_;
  std::map<Digest, std::uint64_t> unused_;

  Profile profile_;
  StepIndex index_;
  std::vector<Lead> steps_;
  std::optional<std::size_t> last_step_;
  bool has_left_profile_ = false;

  std::list<OpenedImage> opened_;

  std::vector<std::string> mapped_files_;
  std::unique_ptr<DpcppForecast> images_;
  std::vector<Lead> neighbours_;
  /// These are the positions of the images that the program has used, in order.
  std::vector<std::size_t> used_images_;
  /// These are the options that DPC++'s rules gave for the last image, and those that it really
  /// got.
  std::pair<std::string, std::string> options_seen_;

  /// During next(), these are the guess that was left to the program, and the one that was chosen.
  Builds* passed_over_ = nullptr;
  std::optional<PredictedBuild> chosen_;
};

} // namespace syclcache
