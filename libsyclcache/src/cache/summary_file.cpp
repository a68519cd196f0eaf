#include "cache/summary_file.hpp"

#include "os/bytes.hpp"
#include "os/log.hpp"
#include "os/system_calls.hpp"

#include <cstdlib>

#include <fcntl.h>
#include <unistd.h>

namespace syclcache {
namespace {

/// Never destroyed, because counters are reported after the static destructors have run.
std::string& report_path() {
  static auto* const path = new std::string;
  return *path;
}

os::File create_in(const std::string& folder) {
  std::string path = os::absolute_path(folder + "/syclcache-summary.XXXXXX");
  const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) {
    os::throw_errno("create a file in", folder);
  }
  return {descriptor, std::move(path)};
}

} // namespace

SummaryFile::SummaryFile(const std::string& folder) : file_(create_in(folder)) {}

SummaryFile::~SummaryFile() {
  ::unlink(path().c_str());
}

std::string SummaryFile::content() const {
  std::string records(file_.status().size, '\0');
  records.resize(file_.read_at(records, 0));
  return records;
}

Counters SummaryFile::total() const {
  const std::string records = content();
  ByteReader reader(records);
  Counters sum;
  for (std::size_t left = records.size() / sizeof(Counters); left > 0; --left) {
    sum += reader.read<Counters>();
  }
  return sum;
}

void append_to_summary(const std::string& path, std::string_view record) noexcept {
  try {
    // A process that outlives the command, or runs on another host, must not create the file.
    if (!path.empty() && os::status_of(path)) {
      os::File::open_for_append(path).append(record);
    }
  } catch (const std::exception& error) {
    log::debug("a record is missing from the summary: ", error.what());
  }
}

void report_counters_to(const std::string& path) {
  report_path() = path;
}

void report_counters(const Counters& counters) noexcept {
  append_to_summary(report_path(), bytes_of(counters));
}

} // namespace syclcache
