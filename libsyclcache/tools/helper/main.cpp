#include "ahead/pool.hpp"
#include "ahead/write_back.hpp"
#include "cache/helper.hpp"
#include "helper/serve.hpp"
#include "worker/protocol.hpp"

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

// This is syclcache-driver-helper. Its argument makes it a worker (worker/protocol.hpp), or gives
// it a task from a program (cache/helper.hpp).
namespace syclcache {
namespace {

int do_task(const std::string& helper, std::string_view task) {
  if (task == worker_task::helper_argument) {
    serve_as_worker();
    return 0;
  }
  if (task != helper_task::follow && task != helper_task::write_back &&
      task != helper_task::build) {
    std::fputs("This program is for syclcache's own use. See 'syclcache --help'.\n", stderr);
    return 2;
  }
  constexpr int first = STDERR_FILENO + 1;
  const int last = first + (task == helper_task::follow ? 2 : 1);
  // The program's pipes must end when it does.
  ::closefrom(last + 1);
  const std::string message = read_whole(os::File(first, "the program's message"));
  std::vector<os::File> files;
  for (int descriptor = first + 1; descriptor <= last; ++descriptor) {
    ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    files.emplace_back(descriptor, "the program's file");
  }
  if (task == helper_task::build) {
    build_for_program(helper, message, files.front());
  } else {
    hand_to_pool(helper, task, message, std::move(files));
  }
  return 0;
}

} // namespace
} // namespace syclcache

/// ocloc loads its compiler for each call and unloads it again, which takes longer than a small
/// build. This stands in for the C library's function, to keep it loaded.
extern "C" [[gnu::visibility("default")]] int dlclose(void* handle) noexcept {
  static const auto next = reinterpret_cast<int (*)(void*)>(::dlsym(RTLD_NEXT, "dlclose"));
  return syclcache::is_ocloc_loaded() ? 0 : next(handle);
}

int main(int argc, char** argv) {
  int status = 1;
  try {
    status = syclcache::do_task(argc > 0 ? argv[0] : "", argc == 2 ? argv[1] : "");
  } catch (const std::exception& failure) {
    std::fputs(failure.what(), stderr);
  }
  // The work is done, and some drivers crash or hang while they shut down.
  std::_Exit(status);
}
