int __attribute__((overloadable)) __spirv_SpecConstant(int id, int default_value);

uint add_some(uint value) { return value + __spirv_SpecConstant(1, 20); }
