#include "support/sanitizers.hpp"

#include "os/text.hpp"
#include "support/command.hpp"
#include "support/paths.hpp"

#include <filesystem>
#include <mutex>

#include <link.h>

namespace syclcache::test {
namespace {

namespace fs = std::filesystem;

/// The paths of the runtimes that this process has, in the order in which they must be loaded.
std::vector<std::string> own_runtimes() {
  std::vector<std::string> runtimes;
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* found) {
        for (const char* name : {"/libasan.so", "/libubsan.so", "/libtsan.so"}) {
          if (std::string_view(library->dlpi_name).find(name) != std::string_view::npos) {
            static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
          }
        }
        return 0;
      },
      &runtimes);
  return runtimes;
}

/// What children need, where they reach it even as another user or with sid's /usr.
class SharedFolder {
public:
  SharedFolder() {
    fs::permissions(scratch_.path(), fs::perms::group_exec | fs::perms::others_exec,
                    fs::perm_options::add);
    fs::permissions(reports_, fs::perms::all | fs::perms::sticky_bit);
  }

  const std::string& reports() const { return reports_; }

  std::string copy_of(const std::string& file) const {
    const std::lock_guard lock(mutex_);
    std::string copy = scratch_ / fs::path(file).filename().string();
    if (fs::copy_file(file, copy, fs::copy_options::skip_existing)) {
      fs::permissions(copy, fs::perms::group_read | fs::perms::others_read, fs::perm_options::add);
    }
    return copy;
  }

private:
  Scratch scratch_;
  std::string reports_ = scratch_.folder("reports");
  mutable std::mutex mutex_;
};

const SharedFolder& shared_folder() {
  static const SharedFolder folder;
  return folder;
}

std::string suppressions(std::string_view name) {
  return concat(" suppressions='",
                shared_folder().copy_of(concat(paths::source_dir, "/tests/support/", name)), '\'');
}

} // namespace

bool is_sanitized() {
  return !own_runtimes().empty();
}

os::Environment sanitizer_variables() {
  if (!is_sanitized()) {
    return {};
  }
  const std::string log = concat("log_exe_name=1 log_path='", shared_folder().reports(), "/by'");
  return {
      // Tests preload libraries of their own. GCC 12's runtime misjudges where glibc puts the
      // thread-local data of a library that is opened later, and its leak check then crashes.
      {"ASAN_OPTIONS", "verify_asan_link_order=0 intercept_tls_get_addr=0"},
      // ASan takes the options that all sanitizers share from this variable too.
      {"LSAN_OPTIONS", log + suppressions("leaks.supp") + " print_suppressions=0"},
      // Beside ASan, GCC's UBSan prints to stderr whatever it is told, all but the summary.
      {"UBSAN_OPTIONS", log + " print_summary=1 report_error_type=1 print_stacktrace=1"},
      // Drivers keep threads to the end, and the hooks start one in a forked child that builds.
      {"TSAN_OPTIONS", log + suppressions("races.supp") + " atexit_sleep_ms=0 die_after_fork=0"},
      // The sanitizers refuse RTLD_DEEPBIND, with which Intel's GPU driver opens other libraries.
      {"NEOReadDebugKeys", "1"},
      {"DisableDeepBind", "1"}};
}

void allow_leaks(os::Environment& variables) {
  if (is_sanitized()) {
    variables["ASAN_OPTIONS"] = sanitizer_variables().at("ASAN_OPTIONS") + " detect_leaks=0";
  }
}

os::Command with_sanitizer_runtimes(os::Command command) {
  if (!is_sanitized()) {
    return command;
  }
  std::vector<std::string> libraries;
  for (const std::string& runtime : own_runtimes()) {
    libraries.push_back(shared_folder().copy_of(runtime));
  }
  // ASan looks for the real __cxa_throw only at start-up, when a C program has none.
  libraries.emplace_back("libstdc++.so.6");
  if (const auto theirs = command.environment.extract("LD_PRELOAD")) {
    libraries.push_back(theirs.mapped());
  }
  // DPC++ gives to free() what it got from new[], which no suppression can excuse. The stacks that
  // cannot run it keep the check.
  if (command.environment.contains("ONEAPI_DEVICE_SELECTOR")) {
    command.environment["ASAN_OPTIONS"] += ":alloc_dealloc_mismatch=0";
  }
  // Its Level Zero adapter leaks in a function that also calls the hook. With only the caller of
  // malloc on record, the suppression for that function cannot reach an allocation of ours.
  if (os::value_of(command.environment, "ONEAPI_DEVICE_SELECTOR").value_or("").ends_with(":gpu")) {
    command.environment["ASAN_OPTIONS"] += ":malloc_context_size=2";
  }
  // Debian 12's IGC deletes with the wrong size and the wrong operator.
  if (os::value_of(command.environment, "OCL_ICD_VENDORS").value_or("").ends_with("/intel.icd")) {
    command.environment["ASAN_OPTIONS"] += ":alloc_dealloc_mismatch=0:new_delete_type_mismatch=0";
  }
  // On the CPU runtime's threads, kernels call memcpy from code that has no name to excuse it by.
  if (os::value_of(command.environment, "ONEAPI_DEVICE_SELECTOR") == "opencl:cpu") {
    command.environment["TSAN_OPTIONS"] += " intercept_intrin=0";
  }
  return launched_by({"/usr/bin/env", "LD_PRELOAD=" + join(libraries, ":")}, std::move(command));
}

std::string take_sanitizer_reports() {
  std::string text;
  if (is_sanitized()) {
    for (const std::string& name : files_under(shared_folder().reports())) {
      const std::string path = concat(shared_folder().reports(), '/', name);
      text += concat("A sanitizer's report ", name, ":\n", read_file(path));
      fs::remove(path);
    }
  }
  return text;
}

} // namespace syclcache::test
