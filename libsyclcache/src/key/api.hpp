#pragma once

#include <array>
#include <optional>
#include <string_view>

// The two interfaces through which programs reach a driver.
namespace syclcache {

enum class Api { OpenCl, LevelZero };

inline constexpr std::array all_apis = {Api::OpenCl, Api::LevelZero};

/// A table with one row for each API. Code that treats both alike looks up what differs in such a
/// table, and does not test which API it has.
template <class Row>
struct ApiTable {
  Row opencl;
  Row level_zero;

  constexpr Row& operator[](Api api) { return api == Api::OpenCl ? opencl : level_zero; }
  constexpr const Row& operator[](Api api) const {
    return api == Api::OpenCl ? opencl : level_zero;
  }
};

/// The names of the loaders' files start so.
inline constexpr ApiTable<std::string_view> loader_names{"libOpenCL", "libze_loader"};

/// Returns the API's name in keys, options and reports.
constexpr std::string_view name_of(Api api) {
  return ApiTable<std::string_view>{"opencl", "level_zero"}[api];
}

/// Returns the API to which name_of() gives this name, if there is one.
constexpr std::optional<Api> api_named(std::string_view name) {
  for (const Api api : all_apis) {
    if (name == name_of(api)) {
      return api;
    }
  }
  return std::nullopt;
}

} // namespace syclcache
