// A program that does not link libdl. With an argument, it has glibc load the name service module
// of that name. The tests compile the files of this folder against other C libraries.
#include <pwd.h>
#include <stdio.h>

#ifdef __GLIBC__
#include <nss.h>
#endif

int main(int count, char** arguments) {
  if (count > 1) {
#ifdef __GLIBC__
    __nss_configure_lookup("passwd", arguments[1]);
#endif
    getpwnam(arguments[1]);
  }
  puts("hello");
  return 0;
}
