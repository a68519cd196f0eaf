#pragma once

#include "precompile/files/found_image.hpp"
#include "precompile/prediction.hpp"

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

// This header narrows a prediction down to the kernels that the user has asked for with --kernel.
namespace syclcache {

/// Returns the mangled names of the kernels that the build compiles, as far as they are known.
/// Those of source are known only from a record.
std::vector<std::string> kernels_of(const PredictedBuild& build);
std::vector<std::string> kernels_of(const FoundImage& image);

/// A KernelChoice picks the kernels whose names mention one of some texts, and remembers which of
/// the texts it has found. With no texts, it picks every kernel.
class KernelChoice {
public:
  explicit KernelChoice(std::vector<std::string> texts)
      : texts_(std::move(texts)), is_found_(texts_.size()) {}

  bool is_everything() const { return texts_.empty(); }

  bool picks(const std::string& kernel);
  bool picks_any(std::span<const std::string> kernels);

  /// Removes the builds and the omissions that have none of the kernels. A build stays if a link
  /// that stays takes its result, and so does an unpredictable omission whose kernels are unknown.
  /// Source whose kernels are unknown stays if a text occurs in it or in its headers.
  void narrow(Prediction& prediction);

  /// Throws InvalidValue if a text was in none of the kernels so far. The message ends with the
  /// first of the omissions that may hide kernels, or else with the remedy.
  void check_all_are_found(std::span<const Omission> omissions, std::string_view remedy) const;

private:
  template <class Test>
  bool note_texts_that_pass(const Test& test);
  bool occurs_in_source(const BuildRequest& request);

  std::vector<std::string> texts_;
  std::vector<bool> is_found_;
  /// Demangling is slow, and each kernel comes up once for every destination.
  std::unordered_map<std::string, bool> verdicts_;
};

} // namespace syclcache
