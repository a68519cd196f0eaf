#pragma once

#include "os/file.hpp"
#include "store/counters.hpp"

#include <string>

// How `syclcache run --summary` and `syclcache doctor` learn what a command's own processes did,
// whatever the mode is and whoever else uses the store: each appends to a file that a variable
// names. For the summary that is its counters, and cache/diagnosis.hpp has the rest.
namespace syclcache {

/// Internal, and so not a setting.
inline constexpr char summary_file_variable[] = "SYCLCACHE_SUMMARY_FILE";

/// The collecting side: a new private file, which is removed at destruction.
class SummaryFile {
public:
  explicit SummaryFile(const std::string& folder);
  SummaryFile(const SummaryFile&) = delete;
  SummaryFile& operator=(const SummaryFile&) = delete;
  ~SummaryFile();

  const std::string& path() const { return file_.path(); }
  std::string content() const;
  /// Returns the sum of the counters that were reported.
  Counters total() const;

private:
  os::File file_;
};

/// Appends a record with one write, unless the file is gone. A failure is only logged.
void append_to_summary(const std::string& path, std::string_view record) noexcept;

/// Names this process's summary file; empty for none. Call it before other threads report.
void report_counters_to(const std::string& path);

void report_counters(const Counters& counters) noexcept;

} // namespace syclcache
