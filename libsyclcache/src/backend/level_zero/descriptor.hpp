#pragma once

#include "backend/level_zero/device.hpp"
#include "cache/cache.hpp"
#include "key/request.hpp"

#include <deque>

// Converts between Level Zero's module descriptors and build requests.

namespace syclcache::level_zero {

/// Returns what the descriptor asks for: a Build or, for a program of several modules, a Link of
/// Compiles. The request borrows the images, and has the headers of source. If no request can hold
/// all that decides the result, the reason is set, and the request has only what a salt needs (see
/// cache/salt.hpp).
CheckedRequest request_of(const ze_module_desc_t& descriptor);

/// The descriptor for a request. It owns all that the descriptor points to, except for the
/// request's images, constants and base options. A Link of one input becomes a plain build, and a
/// link's options go to each input.
class ModuleDescription {
public:
  /// Throws syclcache::error for what the API cannot do.
  explicit ModuleDescription(const BuildRequest& request);
  ModuleDescription(const ModuleDescription&) = delete;
  ModuleDescription& operator=(const ModuleDescription&) = delete;

  const ze_module_desc_t& get() const { return descriptor_; }

private:
  struct Input {
    std::string flags;
    std::vector<std::uint32_t> ids;
    std::vector<const void*> values;
    ze_module_constants_t constants{};
  };

  void add(const BuildRequest& request, std::string flags);

  std::deque<Input> inputs_;
  /// A copy of OpenCL C source, which needs a NUL at its end.
  std::string source_;
  std::vector<std::size_t> sizes_;
  std::vector<const std::uint8_t*> images_;
  std::vector<const char*> flags_;
  std::vector<const ze_module_constants_t*> constants_;
  ze_module_program_exp_desc_t program_{};
  ze_module_desc_t descriptor_{};
};

} // namespace syclcache::level_zero
