#pragma once

#include "os/file.hpp"
#include "store/counters.hpp"

#include <string>

// How `syclcache run --summary` learns what its own processes counted, whatever the mode is and
// whoever else uses the store: each appends its counters to a file that a variable names.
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
  Counters total() const;

private:
  os::File file_;
};

/// Names this process's summary file; empty for none. Call it before other threads report.
void report_counters_to(const std::string& path);

void report_counters(const Counters& counters) noexcept;

} // namespace syclcache
