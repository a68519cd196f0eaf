// own_compiler.c in C++, with the same key.
#include <syclcache/cache.hpp>

#include <cstdio>

#include <unistd.h>

int main(int argc, char** argv) try {
  if (argc != 2) {
    return 2;
  }
  const std::string_view text = argv[1];
  const syclcache::key_part fields[] = {{"compiler", "reverse 1"}, {"input", text}};
  const std::string result = syclcache::get_or_build(fields, [text] {
    std::fputs("building\n", stderr);
    ::usleep(300'000);
    return std::string(text.rbegin(), text.rend());
  });
  std::fwrite(result.data(), 1, result.size(), stdout);
} catch (const syclcache::error& error) {
  std::fprintf(stderr, "error %d: %s\n", static_cast<int>(error.code()), error.what());
  return 1;
}
