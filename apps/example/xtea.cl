// Random numbers from the XTEA cipher. Like many tuned kernels, it is unrolled in full, so it
// takes far longer to compile than to run. The host may choose the number of cycles.
#ifndef CYCLES
#define CYCLES 32
#endif

kernel void xtea_random(global uint* out) {
  const uint key[4] = {2, 3, 5, 7};
  uint left = get_global_id(0), right = 0, sum = 0;
#pragma unroll
  for (int cycle = 0; cycle < CYCLES; ++cycle) {
    left += (((right << 4) ^ (right >> 5)) + right) ^ (sum + key[sum & 3]);
    sum += 0x9e3779b9;
    right += (((left << 4) ^ (left >> 5)) + left) ^ (sum + key[(sum >> 11) & 3]);
  }
  out[get_global_id(0)] = left ^ right;
}
