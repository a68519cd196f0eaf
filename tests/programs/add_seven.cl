kernel void compute(global uint* out) { out[get_global_id(0)] = get_global_id(0) + 7; }
