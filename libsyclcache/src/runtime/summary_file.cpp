#include "runtime/summary_file.hpp"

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

Counters SummaryFile::total() const {
  Counters sum;
  std::string record(sizeof(Counters), '\0');
  for (std::uint64_t offset = 0; file_.read_at(record, offset) == record.size();
       offset += record.size()) {
    sum += ByteReader(record).read<Counters>();
  }
  return sum;
}

void report_counters_to(const std::string& path) {
  report_path() = path;
}

void report_counters(const Counters& counters) noexcept {
  try {
    // A process that outlives the command, or runs on another host, must not create the file.
    if (!report_path().empty() && os::status_of(report_path())) {
      os::File::open_for_append(report_path()).append(bytes_of(counters));
    }
  } catch (const std::exception& error) {
    log::debug("the counters are missing from the summary: ", error.what());
  }
}

} // namespace syclcache
