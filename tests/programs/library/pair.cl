kernel void first(global uint* out) { out[get_global_id(0)] = get_global_id(0) + 1; }

kernel void second(global uint* out) { out[get_global_id(0)] = get_global_id(0) + 2; }
