// Tests file systems that lack features, limits, cancelled threads and damaged bookkeeping files.
#include "os/file.hpp"
#include "support/catch.hpp"
#include "support/interception.hpp"
#include "unit/forked.hpp"
#include "unit/scripted_builder.hpp"

#include <thread>

#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace syclcache::test {
namespace {

void cancellation_point() {
#ifdef __SANITIZE_ADDRESS__
  // ASan does not notice this kind of unwinding, and would trip over the frames that it leaves.
  __asan_handle_no_return();
#endif
  ::pthread_testcancel();
}

} // namespace

TEST_CASE("a file system without hard links or locks still caches") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  const Interception interception([](std::string_view call) {
    return call == "link" ? EPERM : call == "lock" ? ENOLCK : 0;
  });
  CHECK(ask(settings) == Outcome::Built);
  CHECK(ask(settings) == Outcome::Hit);
  CHECK(counters_of(settings.dir)[Counter::Hits] == 1);
}

TEST_CASE("a file size limit does not kill the host") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  const rlim_t size = GENERATE(0, 100, 5000);
  Forked host([&] {
    const rlimit limit{size, size};
    ScriptedBuilder builder;
    builder.binary = std::string(20'000, 'x');
    if (::setrlimit(RLIMIT_FSIZE, &limit) != 0 || ask(settings, builder) != Outcome::Built) {
      throw std::runtime_error("nothing was built under the limit");
    }
  });
  CHECK(host.wait() == 0);
  CHECK(entries_of(settings.dir).empty());
  CHECK(work_files_of(settings.dir).empty());
}

TEST_CASE("a thread that is cancelled at any call of a miss or a hit does not kill the host") {
  bool was_cancelled = true;
  for (int fatal_call = 0; was_cancelled; ++fatal_call) {
    CAPTURE(fatal_call);
    const Scratch scratch;
    const Settings settings = settings_for(scratch / "root");
    int calls = 0;
    const Interception interception([&](std::string_view) {
      return calls++ == fatal_call ? ::pthread_cancel(::pthread_self()) : 0;
    });
    bool has_finished = false;
    std::thread([&] {
      ScriptedBuilder builder;
      builder.while_building = cancellation_point;
      ask(settings, builder);
      ask(settings, builder);
      cancellation_point();
      has_finished = true;
    }).join();
    was_cancelled = calls > fatal_call;
    REQUIRE(has_finished != was_cancelled);
    REQUIRE(work_files_of(settings.dir).empty());
  }
}

TEST_CASE("a thread that is cancelled while it waits for a lock does not kill the host") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  ask(settings);
  const os::File counters = Tree::open(settings.dir).value().open_bookkeeping(counters_name);
  const os::FileLock lock(counters, {});
  bool has_asked = false;
  bool was_cancelled = true;
  std::thread([&] {
    ::pthread_cancel(::pthread_self());
    has_asked = ask(settings) == Outcome::Hit;
    cancellation_point();
    was_cancelled = false;
  }).join();
  CHECK(has_asked);
  CHECK(was_cancelled);
}

TEST_CASE("junk in place of the bookkeeping files is replaced") {
  const Scratch scratch;
  const Settings settings = settings_for(scratch / "root");
  const std::string outside = scratch.write("outside", "precious");
  ask(settings);
  const int kind = GENERATE(0, 1, 2);
  for (const char* name : {usage_name, counters_name}) {
    const std::string path = concat(settings.dir, "/v1/", name);
    REQUIRE(::unlink(path.c_str()) == 0);
    if (kind == 0) {
      write_file(path, std::string(9000, '\xff'));
    } else {
      REQUIRE((kind == 1 ? ::mkdir(path.c_str(), 0700)
                         : ::symlink(outside.c_str(), path.c_str())) == 0);
    }
  }
  CHECK(ask(settings, 1) == Outcome::Built);
  CHECK(entries_of(settings.dir).size() == 2);
  CHECK(counters_of(settings.dir)[Counter::Stores] == 1);
  CHECK(read_file(outside) == "precious");
}

} // namespace syclcache::test
