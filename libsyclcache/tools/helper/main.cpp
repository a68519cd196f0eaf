#include "ahead/pool.hpp"
#include "ahead/write_back.hpp"
#include "cache/helper.hpp"
#include "helper/serve.hpp"
#include "worker/protocol.hpp"

#include <cstdio>
#include <cstdlib>
#include <string_view>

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
  constexpr int second = first + 1;
  // The program's pipes must end when it does.
  ::closefrom(second + 1);
  ::fcntl(second, F_SETFD, FD_CLOEXEC);
  const std::string message = read_whole(os::File(first, "the program's message"));
  os::File file(second, "the program's file");
  if (task == helper_task::build) {
    build_for_program(helper, message, file);
  } else {
    hand_to_pool(helper, task, message, std::move(file));
  }
  return 0;
}

} // namespace
} // namespace syclcache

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
