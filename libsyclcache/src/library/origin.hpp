#pragma once

#include <memory>

#include <syclcache/program.hpp>

// Where code came from is a fact about one call, while all calls share the program. So the origin
// travels with the pointer that the call returns, in the deleter of a reference count of its own.
// A plain pointer stands for code that was in memory, which so costs no allocation.

namespace syclcache {

/// Holds an origin, and the real owner of the object that the marked pointers point to.
struct OriginMark {
  code_origin origin;
  std::shared_ptr<const void> owner;

  void operator()(const void* /*unused*/) { owner.reset(); }
};

/// Returns an equal pointer which, like its copies and aliases, has this origin.
template <class Object>
std::shared_ptr<Object> with_origin(const std::shared_ptr<Object>& plain, code_origin origin) {
  return {std::shared_ptr<const void>(nullptr, OriginMark{origin, plain}), plain.get()};
}

template <class Object>
code_origin origin_of(const std::shared_ptr<Object>& pointer) noexcept {
  const OriginMark* mark = std::get_deleter<OriginMark>(pointer);
  return mark != nullptr ? mark->origin : code_origin::memory;
}

} // namespace syclcache
