#include "admin/driver/total.hpp"

#include "admin/driver/names.hpp"
#include "os/bytes.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <thread>

#include <sys/file.h>

namespace syclcache::admin::driver {
namespace {

using namespace std::chrono_literals;

/// The driver holds the lock for one write, or at worst for one walk of its cache. Whoever holds it
/// for longer is stopped, as in a debugger.
constexpr auto lock_patience = 5s;

std::uint64_t total_in(const os::File& file) {
  std::string bytes(sizeof(std::uint64_t), '\0');
  file.read_at(bytes, 0);
  return ByteReader(bytes).read<std::uint64_t>();
}

/// Not os::FileLock: its kind of lock and flock(2) do not see each other.
void wait_for_flock(const os::File& file, int kind) {
  const os::Stopwatch waited;
  while (::flock(file.descriptor(), kind | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK && errno != EINTR) {
      os::throw_errno("lock", file.path());
    }
    if (waited.elapsed() >= lock_patience) {
      throw std::runtime_error(concat("another process has kept ", file.path(), " locked for ",
                                      lock_patience.count(),
                                      " s. Find it with lslocks, or try again later."));
    }
    std::this_thread::sleep_for(1ms);
  }
}

} // namespace

std::optional<LockedTotal> LockedTotal::take(const os::Directory& root, os::Access access) {
  const auto status = root.status_of(total_name);
  if (status && (status->kind != os::FileKind::Regular || status->size > sizeof(std::uint64_t))) {
    throw std::runtime_error(root.path_of(total_name) +
                             " is not the 8-byte file that the driver makes. Move it away.");
  }
  auto file = status ? root.open_file(total_name, access) : std::nullopt;
  if (!file) {
    return std::nullopt;
  }
  wait_for_flock(*file, access == os::Access::Read ? LOCK_SH : LOCK_EX);
  return LockedTotal(std::move(*file));
}

std::uint64_t LockedTotal::read() const {
  return total_in(file_);
}

void LockedTotal::write(std::uint64_t total) const {
  file_.write_at(bytes_of(total), 0);
  file_.flush();
}

bool has_plausible_total(const os::Directory& root) {
  // Eight bytes of text make a larger number.
  constexpr std::uint64_t implausible = std::uint64_t{1} << 48;
  const auto status = root.status_of(total_name);
  if (!status || status->kind != os::FileKind::Regular || status->size != sizeof(std::uint64_t)) {
    return false;
  }
  const auto file = root.open_file(total_name, os::Access::Read);
  return file && total_in(*file) < implausible;
}

} // namespace syclcache::admin::driver
