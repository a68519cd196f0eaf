#include "os/machine.hpp"

#include "os/bytes.hpp"
#include "os/clock.hpp"
#include "os/file.hpp"
#include "os/signals.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cerrno>
#include <climits>
#include <memory>
#include <system_error>

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace syclcache::os {
namespace {

std::string read_boot_id() {
  try {
    return std::string(trim(read_file("/proc/sys/kernel/random/boot_id", 64).value_or("")));
  } catch (const std::system_error&) {
    return {};
  }
}

} // namespace

const std::string& boot_id() {
  // Never destroyed: a host may build from the destructor of a static object.
  static const std::string& id = *new std::string(read_boot_id());
  return id;
}

std::uint64_t random_number() {
  std::uint64_t number = 0;
  if (uncancelled<::getrandom>(&number, sizeof number, GRND_NONBLOCK) != sizeof number) {
    constexpr std::uint64_t odd_mixer = 0x9e3779b97f4a7c15;
    number = (now().time_since_epoch().count() ^ (std::uint64_t{1} << 40) * ::gettid()) * odd_mixer;
    number ^= number >> 32;
  }
  return number;
}

#if defined(__x86_64__)
std::string cpu_features() {
  struct Registers {
    unsigned a = 0, b = 0, c = 0, d = 0;
  };
  const auto leaf = [](unsigned number, unsigned sub_leaf) {
    Registers values;
    __get_cpuid_count(number, sub_leaf, &values.a, &values.b, &values.c, &values.d);
    return values;
  };
  const Registers basic = leaf(1, 0);
  const Registers extended = leaf(7, 0);
  const Registers newest = leaf(7, 1);

  // AVX and its successors are usable only if the kernel saves their registers.
  unsigned saved_state = 0;
  if ((basic.c & bit_OSXSAVE) != 0) {
    asm("xgetbv" : "=a"(saved_state) : "c"(0) : "edx");
  }
  // Of this register only the instruction sets count: AVX512-4VNNIW, -4FMAPS, -VP2INTERSECT,
  // SERIALIZE, AMX and AVX512-FP16. Its other bits change with every microcode update.
  constexpr unsigned instruction_bits = 0x03c0410c;
  // Family, model and stepping come first, because compilers tune for them.
  const unsigned words[] = {basic.a,
                            basic.c,
                            extended.b,
                            extended.c,
                            extended.d & instruction_bits,
                            newest.a,
                            newest.d,
                            leaf(0x80000001, 0).c,
                            saved_state};
  return to_hex(bytes_of(words));
}
#else
std::string cpu_features() {
  const unsigned long words[] = {::getauxval(AT_HWCAP), ::getauxval(AT_HWCAP2)};
  return to_hex(bytes_of(words));
}
#endif

std::string program_name() {
  return program_invocation_short_name;
}

bool is_forked_child() try {
  // The flags are the seventh number after the program's name, which may have any characters.
  constexpr std::size_t flags_position = 6;
  constexpr std::uint64_t forked_without_exec = 0x40;
  const std::string line = read_file("/proc/self/stat", 4096).value_or("");
  const std::vector<std::string> words = split(line.substr(line.rfind(')') + 1), " ");
  return words.size() > flags_position &&
         (parse_unsigned(words[flags_position]).value_or(0) & forked_without_exec) != 0;
} catch (const std::system_error&) {
  return false;
}

std::string executable_path(pid_t process) {
  const std::string link =
      process == 0 ? "/proc/self/exe" : "/proc/" + std::to_string(process) + "/exe";
  std::string path(PATH_MAX, '\0');
  const ssize_t size = ::readlink(link.c_str(), path.data(), path.size());
  path.resize(size > 0 ? static_cast<std::size_t>(size) : 0);
  // The kernel adds this once the file has been removed or replaced.
  if (constexpr std::string_view mark = " (deleted)"; path.ends_with(mark)) {
    path.resize(path.size() - mark.size());
  }
  return path;
}

std::optional<Duration> processor_time_of(pid_t process) {
  clockid_t clock = 0;
  timespec time{};
  if (process <= 0 || ::clock_getcpuclockid(process, &clock) != 0 ||
      ::clock_gettime(clock, &time) != 0) {
    return std::nullopt;
  }
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

std::string namespace_id(std::string_view kind) {
  struct stat status{};
  return concat(::stat(concat("/proc/self/ns/", kind).c_str(), &status) == 0 ? status.st_ino : 0);
}

std::string read_kernel_file(const std::string& path, std::size_t max_size) try {
  const auto file = File::open(path, Links::Follow);
  Buffer text(file ? max_size : 0);
  return {text.data(), file ? file->read_at(text.span(), 0) : 0};
} catch (const std::system_error&) {
  return {};
}

bool is_sandboxed() {
  const auto filters_of = [](const char* status_file) {
    const std::string status = read_kernel_file(status_file);
    // The two lines give the mode and, since Linux 5.9, the number of filters.
    const std::size_t start = std::min(status.find("Seccomp:"), status.size());
    return status.substr(start, status.find("\nSpec", start) - start);
  };
  const std::string own = filters_of("/proc/thread-self/status");
  return !own.starts_with("Seccomp:\t0") && own != filters_of("/proc/1/status");
}

bool is_member_of_group(gid_t group) {
  return group == ::getegid() || ::group_member(group) != 0;
}

std::string copy_large(std::string_view bytes) {
  std::string copy;
  copy.reserve(bytes.size());
  const auto page = static_cast<std::size_t>(::getpagesize());
  void* start = copy.data();
  if (std::size_t size = bytes.size(); std::align(page, page, start, size) != nullptr) {
    ::madvise(start, size / page * page, MADV_POPULATE_WRITE);
  }
  copy.append(bytes);
  return copy;
}

} // namespace syclcache::os
