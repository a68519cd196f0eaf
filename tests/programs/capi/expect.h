/* Checks for test programs in C. The first that fails ends the program. */
#pragma once

#include <syclcache/syclcache.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void expect(int holds, const char* text, int line) {
  if (!holds) {
    fprintf(stderr, "line %d: %s\nlast message: %s\n%s\n", line, text, syclcache_last_message(),
            syclcache_last_build_log());
    exit(1);
  }
}

#define EXPECT(condition) expect((condition) != 0, #condition, __LINE__)
#define OK(call) EXPECT((call) == SYCLCACHE_SUCCESS)
#define SAME(left, right) EXPECT(strcmp(left, right) == 0)
#define FAILS(status, words, call)                                                                 \
  EXPECT((call) == SYCLCACHE_##status && strstr(syclcache_last_message(), words))
