uint add_offset(uint value);

kernel void compute(global uint* out) { out[get_global_id(0)] = add_offset(get_global_id(0)); }
