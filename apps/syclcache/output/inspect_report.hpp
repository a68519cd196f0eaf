#pragma once

#include "image/properties.hpp"
#include "precompile/files/loose_files.hpp"
#include "precompile/files/program_files.hpp"

// These print the output of `syclcache inspect`.
namespace syclcache::cli {

/// InspectReport holds all that `inspect` has found out about a file.
struct InspectReport {
  ProgramFiles program;
  /// This has an element for each image whose properties are well formed.
  std::map<const FoundImage*, Requirements> requirements;
  Extraction extraction;
  std::vector<Destination> destinations;
  Prediction prediction;
  std::vector<std::string> failures;
};

/// Prints a table for each image, and then the totals.
void print_images(const InspectReport& inspection);

/// Prints what the program will compile at run time on each destination.
void print_predictions(const InspectReport& inspection);

/// Prints the whole report as one JSON object.
void print_inspect_json(const InspectReport& inspection);

} // namespace syclcache::cli
