#define HAS __has_include
