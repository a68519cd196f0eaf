// Keeps more values alive than there are registers, so the compiler has a warning for the log.
__attribute__((intel_reqd_sub_group_size(32))) kernel void compute(global volatile uint* out) {
  uint values[160];
#pragma unroll
  for (int index = 0; index < 160; ++index) {
    values[index] = out[get_global_id(0) + index];
  }
#pragma unroll
  for (int index = 0; index < 160; ++index) {
    out[get_global_id(0)] = values[159 - index];
  }
}
