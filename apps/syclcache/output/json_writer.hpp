#pragma once

#include "os/clock.hpp"

#include <concepts>
#include <span>
#include <string>
#include <string_view>

namespace syclcache::cli {

/// JsonWriter prints a report as one object, piece by piece, so that its size does not matter. It
/// starts with the member `schema`. Bytes that are not UTF-8 become U+FFFD.
///
///     JsonWriter json;
///     json.member("count", 1).key("entries").begin_array();
///     json.begin_object().member("key", key).end();
///     json.finish();
class JsonWriter {
public:
  JsonWriter();

  /// Returns a writer for one value that prints nothing, so that any thread can prepare the value
  /// for insert().
  static JsonWriter part();
  JsonWriter& insert(const JsonWriter& part) { return literal(part.pending_); }

  JsonWriter& key(std::string_view name);
  JsonWriter& begin_object() { return begin("{", '}'); }
  JsonWriter& begin_array() { return begin("[", ']'); }
  JsonWriter& end();

  /// Ends whatever is still open, and prints the rest.
  void finish();

  JsonWriter& null() { return literal("null"); }
  JsonWriter& value(std::string_view text);
  JsonWriter& value(std::span<const std::string> texts);
  JsonWriter& value(double number);
  /// Writes a duration in seconds.
  JsonWriter& value(os::Duration duration);
  /// Writes a time in whole seconds since 1970.
  JsonWriter& value(os::Time time);

  template <std::integral Integer>
  JsonWriter& value(Integer number) {
    if constexpr (std::same_as<Integer, bool>) {
      return literal(number ? "true" : "false");
    } else {
      return literal(std::to_string(number));
    }
  }

  template <class Value>
  JsonWriter& member(std::string_view name, const Value& content) {
    return key(name).value(content);
  }

  /// Writes a member, whose value is null if the text is empty.
  JsonWriter& member_or_null(std::string_view name, std::string_view text) {
    return text.empty() ? key(name).null() : member(name, text);
  }

private:
  explicit JsonWriter(bool prints) : prints_(prints) {}

  JsonWriter& begin(std::string_view opening, char closing);
  JsonWriter& literal(std::string_view encoded);

  bool prints_ = true;
  std::string pending_;
  std::string closings_;
  bool needs_comma_ = false;
};

} // namespace syclcache::cli
