#define TEXT2(...) #__VA_ARGS__
#define TEXT(x) TEXT2(x)
#define JOIN(a, b) a##b
#define HAS(name) __has_include(<name>)
#define BUILT __DATE__
#define LEVEL (2)
#if defined(DEBUG) || (LEVEL > GIVEN && !HAS(a.h))
#include TEXT(FOLDER/JOIN(b, 1).h)
#elif LEVEL != 2
BUILT
#endif
