#pragma once

#include <string>
#include <string_view>

namespace syclcache {

/// Text in a braced list of arguments. Unlike a string or a string_view, it cannot be made of two
/// pointers, so `{"a", "b"}` is never taken for the characters from the one literal to the other.
struct listed_text {
  listed_text() noexcept = default;
  listed_text(const char* text) noexcept : view(text) {}
  listed_text(const char* bytes, std::size_t size) noexcept : view(bytes, size) {}
  listed_text(const std::string& text) noexcept : view(text) {}
  listed_text(std::string_view text) noexcept : view(text) {}

  std::string_view view;
};

} // namespace syclcache
