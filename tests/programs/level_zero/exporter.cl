int __attribute__((overloadable)) __spirv_SpecConstant(int id, int default_value);

global uint offsets[3] = {1, 2, 3};

uint add_offset(uint value) { return value + offsets[value % 3] + __spirv_SpecConstant(1, 9); }
