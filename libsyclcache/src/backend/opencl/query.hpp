#pragma once

#include <CL/cl_icd.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

// The basic types for calling an OpenCL driver, and typed forms of its queries.

namespace syclcache::opencl {

/// A table of OpenCL's functions. In the layer, they are those of the next layer or the loader.
using Dispatch = cl_icd_dispatch;

using Devices = std::vector<cl_device_id>;

inline bool contains(const Devices& devices, cl_device_id device) {
  return std::find(devices.begin(), devices.end(), device) != devices.end();
}

/// The failure of a driver call that should have worked.
class DriverError : public std::runtime_error {
public:
  DriverError(const char* what, cl_int code)
      : std::runtime_error(std::string(what) + " failed with OpenCL error " + std::to_string(code)),
        code_(code) {}

  cl_int code() const { return code_; }

private:
  cl_int code_;
};

// Each function below takes a clGet...Info function and its arguments up to the parameter's name.

/// Returns a value of fixed size, or nothing if the driver does not answer.
template <class Value, class Function, class... Arguments>
std::optional<Value> query(Function function, Arguments... arguments) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): many values are handles
  if (function(arguments..., sizeof(Value), &value, nullptr) != CL_SUCCESS) {
    return std::nullopt;
  }
  return value;
}

/// Returns a list, which is empty if the driver does not answer.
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

/// Returns a string, which is empty if the driver does not answer.
template <class Function, class... Arguments>
std::string query_text(Function function, Arguments... arguments) {
  const std::vector<char> text = query_list<char>(function, arguments...);
  return text.empty() ? std::string() : std::string(text.data(), strnlen(text.data(), text.size()));
}

inline Devices devices_of_context(const Dispatch& cl, cl_context context) {
  return query_list<cl_device_id>(cl.clGetContextInfo, context, CL_CONTEXT_DEVICES);
}

} // namespace syclcache::opencl
