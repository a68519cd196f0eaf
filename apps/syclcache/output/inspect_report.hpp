#pragma once

#include "image/properties.hpp"
#include "precompile/files/loose_files.hpp"
#include "precompile/files/program_files.hpp"
#include "precompile/files/syclbin.hpp"

#include <set>

// These print the output of `syclcache inspect`.
namespace syclcache::cli {

/// InspectReport holds all that `inspect` has found out about a file.
struct InspectReport {
  ProgramFiles program;
  /// This has an element for each image whose properties are well formed.
  std::map<const FoundImage*, Requirements> requirements;
  /// This has an element for each image of a SYCLBIN file.
  std::map<const FoundImage*, BundleState> bundle_states;
  /// --kernel has passed these over, but they share an image with a kernel that it has chosen.
  std::set<std::string> unchosen_kernels;
  Extraction extraction;
  std::vector<Destination> destinations;
  Prediction prediction;
  std::vector<std::string> failures;
};

// Unless `prints_all` is set, the next two functions summarise a list that is long.

/// Prints a table for each image.
void print_images(const InspectReport& inspection, bool prints_all);

/// Prints what the program will compile at run time on each destination.
void print_predictions(const InspectReport& inspection, bool prints_all);

/// Prints the number of images, files and kernels.
void print_inspect_total(const InspectReport& inspection);

/// Prints the whole report as one JSON object.
void print_inspect_json(const InspectReport& inspection);

} // namespace syclcache::cli
