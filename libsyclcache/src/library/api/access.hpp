#pragma once

#include "os/bytes.hpp"

#include <syclcache/error.hpp>

#include <utility>

namespace syclcache {

/// The one way between the public classes and what they hold.
class Access {
public:
  template <class Handle>
  static const auto& state(const Handle& handle) {
    return handle.state_;
  }

  template <class Handle, class State>
  static Handle wrap(State state) {
    return Handle(std::move(state));
  }
};

/// Calls the function, and turns a complaint about malformed bytes into a public error.
template <class Function>
auto reporting_as(errc code, const Function& function) {
  try {
    return function();
  } catch (const FormatError& failure) {
    throw error(code, failure.what());
  }
}

} // namespace syclcache
