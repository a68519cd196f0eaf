#include "a.h"
  #  include_next<b/c.h>
%:import /* in
between */ <d.h>
#inc\
lude "e.h" // #include <no.h>
#if defined(__has_include) && __has_include(<f.h>) || __has_include_next("g.h")
#define TEXT(x) #x "\" /*" '"' 1'000
#pragma mark /* closed */
#error don't
#warning __FILE__ __BASE_FILE__
#endif
kernel void k(global int* out) { *out = u8 "R" __builtin_FILE(); }
