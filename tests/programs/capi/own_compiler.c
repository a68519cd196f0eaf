/* own_compiler TEXT: "compiles" the text by reversing it, through the cache, and prints the result.
 * A real build says so on stderr, and lasts long enough for other processes to meet it. */
#define _POSIX_C_SOURCE 200809L
#include <syclcache/syclcache.h>

#include <stdio.h>
#include <string.h>
#include <time.h>

static int reverse(void* user_data, syclcache_output* output) {
  const struct timespec duration = {0, 300000000};
  const char* text = user_data;
  fputs("building\n", stderr);
  nanosleep(&duration, NULL);
  for (size_t left = strlen(text); left > 0; --left) {
    syclcache_output_append(output, text + left - 1, 1);
  }
  return 0;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    return 2;
  }
  const syclcache_key_part fields[] = {{"compiler", "reverse 1", 9},
                                       {"input", argv[1], strlen(argv[1])}};
  char* result = NULL;
  size_t size = 0;
  if (syclcache_get_or_build(fields, 2, reverse, argv[1], &result, &size) != SYCLCACHE_SUCCESS) {
    fprintf(stderr, "%s\n", syclcache_last_message());
    return 1;
  }
  fwrite(result, 1, size, stdout);
  syclcache_free(result);
  return 0;
}
