#pragma once

#include "image/requirements.hpp"
#include "precompile/files/extraction.hpp"
#include "precompile/files/program_files.hpp"

// The report of `inspect`.
namespace syclcache::cli {

struct Inspection {
  ProgramFiles program;
  /// For each image whose properties are well formed.
  std::map<const FoundImage*, Requirements> requirements;
  Extraction extraction;
  std::vector<Destination> destinations;
  Forecast forecast;
  std::vector<std::string> failures;
};

/// One destination's part of the forecast.
struct Outlook {
  std::vector<const Demand*> builds;
  /// With the files that could not be searched.
  std::vector<const Omission*> unpredictable;
  std::vector<const Omission*> not_needed;
};

Outlook outlook_for(const Inspection& inspection, const Destination& destination);

void print_images(const Inspection& inspection);
void print_outlooks(const Inspection& inspection);
void write_inspection(const Inspection& inspection);

} // namespace syclcache::cli
