// A plug-in whose constructor waits for a thread, and so holds the dynamic linker's lock meanwhile.
#include <pthread.h>

/// The program that opens the plug-in defines this.
extern "C" void* work_for_plugin(void*);

[[gnu::constructor]] static void wait_for_work() {
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, work_for_plugin, nullptr) == 0) {
    pthread_join(thread, nullptr);
  }
}
