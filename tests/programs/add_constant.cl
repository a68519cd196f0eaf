// llvm-spirv turns a call of this function into a specialization constant.
int __attribute__((overloadable)) __spirv_SpecConstant(int id, int default_value);

kernel void compute(global uint* out) {
  out[get_global_id(0)] = get_global_id(0) + __spirv_SpecConstant(1, 5);
}
