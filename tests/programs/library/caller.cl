uint add_some(uint value);

kernel void call(global uint* out) { out[get_global_id(0)] = add_some(get_global_id(0)); }
