// 24 kernels with names of the kind that DPC++ gives, _ZTS3K10 to _ZTS3K33. Kernel N sets out[i] to
// i + N plus specialization constant 1. With IMPORT they need library.cl. With TABLE they read a
// constant table. With BROKEN the last one calls a function that no driver has.
int __attribute__((overloadable)) __spirv_SpecConstant(int id, int default_value);

#ifdef TABLE
constant uint table[4] = {0, 0, 0, 9};
#define ZERO(item) table[item % 3]
#else
#define ZERO(item) 0
#endif

#ifdef IMPORT
uint add(uint one, uint other);
#else
static __attribute__((noinline)) uint add(uint one, uint other) { return one + other; }
#endif

#define KERNEL(n)                                                               \
  kernel void _ZTS3K##n(global uint* out) {                                     \
    const uint item = get_global_id(0);                                         \
    out[item] = add(item, n) + __spirv_SpecConstant(1, 0) + ZERO(item);         \
  }
#define TEN(n)                                                                  \
  KERNEL(n##7) KERNEL(n##1) KERNEL(n##2) KERNEL(n##3) KERNEL(n##4) KERNEL(n##5) \
  KERNEL(n##6) KERNEL(n##0) KERNEL(n##8) KERNEL(n##9)

// They are not in the order of their names, which a driver might sort them into.
TEN(2) TEN(1) KERNEL(30) KERNEL(31) KERNEL(32)

#ifdef BROKEN
uint __attribute__((overloadable)) intel_no_such_function(uint value);
kernel void _ZTS3K33(global uint* out) { out[0] = intel_no_such_function(out[1]); }
#else
KERNEL(33)
#endif
