#pragma once

#include <CL/cl_icd.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace syclcache::opencl {

/// The functions to call: in the layer, those of whatever lies below it.
using Dispatch = cl_icd_dispatch;

using Devices = std::vector<cl_device_id>;

inline bool contains(const Devices& devices, cl_device_id device) {
  return std::find(devices.begin(), devices.end(), device) != devices.end();
}

/// A driver call that should have worked did not.
class DriverError : public std::runtime_error {
public:
  DriverError(const char* what, cl_int code)
      : std::runtime_error(std::string(what) + " failed with OpenCL error " + std::to_string(code)),
        code_(code) {}

  cl_int code() const { return code_; }

private:
  cl_int code_;
};

// Each takes a clGet...Info function and its arguments up to the parameter's name.

/// Nothing if the driver does not answer.
template <class Value, class Function, class... Arguments>
std::optional<Value> query(Function function, Arguments... arguments) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): many values are handles
  if (function(arguments..., sizeof(Value), &value, nullptr) != CL_SUCCESS) {
    return std::nullopt;
  }
  return value;
}

/// Empty if the driver does not answer.
template <class Item, class Function, class... Arguments>
std::vector<Item> query_list(Function function, Arguments... arguments) {
  std::size_t size = 0;
  if (function(arguments..., 0, nullptr, &size) != CL_SUCCESS || size == 0) {
    return {};
  }
  // NOLINTNEXTLINE(bugprone-sizeof-expression): many items are handles
  std::vector<Item> items((size + sizeof(Item) - 1) / sizeof(Item));
  if (function(arguments..., size, items.data(), nullptr) != CL_SUCCESS) {
    return {};
  }
  return items;
}

/// Empty if the driver does not answer.
template <class Function, class... Arguments>
std::string query_text(Function function, Arguments... arguments) {
  const std::vector<char> text = query_list<char>(function, arguments...);
  return text.empty() ? std::string() : std::string(text.data(), strnlen(text.data(), text.size()));
}

inline Devices devices_of_context(const Dispatch& cl, cl_context context) {
  return query_list<cl_device_id>(cl.clGetContextInfo, context, CL_CONTEXT_DEVICES);
}

} // namespace syclcache::opencl
