#include "test_layer.hpp"

#include <algorithm>
#include <cstring>

cl_icd_dispatch next;

[[gnu::visibility("default")]] cl_int clGetLayerInfo(cl_layer_info param_name,
                                                     size_t param_value_size, void* param_value,
                                                     size_t* param_value_size_ret) {
  constexpr cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (param_name != CL_LAYER_API_VERSION) {
    return CL_INVALID_VALUE;
  }
  if (param_value != nullptr) {
    std::memcpy(param_value, &version, std::min(param_value_size, sizeof version));
  }
  if (param_value_size_ret != nullptr) {
    *param_value_size_ret = sizeof version;
  }
  return CL_SUCCESS;
}

[[gnu::visibility("default")]] cl_int clInitLayer(cl_uint num_entries,
                                                  const cl_icd_dispatch* target_dispatch,
                                                  cl_uint* num_entries_ret,
                                                  const cl_icd_dispatch** layer_dispatch_ret) {
  *num_entries_ret = std::min<cl_uint>(num_entries, sizeof next / sizeof(void*));
  std::memcpy(&next, target_dispatch, *num_entries_ret * sizeof(void*));
  static cl_icd_dispatch table = next;
  intercept(table);
  *layer_dispatch_ret = &table;
  return CL_SUCCESS;
}
