#include "output/json_writer.hpp"

#include "os/text.hpp"
#include "output/console.hpp"

#include <algorithm>

// The only file that includes nlohmann-json, which is slow to compile.
#include <nlohmann/json.hpp>

namespace syclcache::cli {
namespace {

/// Rises when a member is removed or changes its meaning, and not when one is added.
constexpr int schema = 1;

constexpr std::size_t chunk_size = std::size_t{64} << 10;
/// Enough for most entries of a list.
constexpr std::size_t usual_part_size = 768;

bool needs_no_escape(char byte) {
  return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

} // namespace

JsonWriter::JsonWriter() {
  begin_object().member("schema", schema);
}

JsonWriter JsonWriter::part() {
  JsonWriter json(false);
  json.pending_.reserve(usual_part_size);
  return json;
}

JsonWriter& JsonWriter::literal(std::string_view encoded) {
  if (prints_ && pending_.size() >= chunk_size) {
    print(pending_);
    pending_.clear();
  }
  if (needs_comma_) {
    pending_ += ',';
  }
  pending_ += encoded;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  pending_ += ':';
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::begin(std::string_view opening, char closing) {
  literal(opening);
  closings_ += closing;
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::end() {
  pending_ += closings_.back();
  closings_.pop_back();
  needs_comma_ = true;
  return *this;
}

void JsonWriter::finish() {
  while (!closings_.empty()) {
    end();
  }
  print(pending_ += '\n');
  pending_.clear();
}

JsonWriter& JsonWriter::value(std::string_view text) {
  std::string without_secrets;
  if (text.find("://") != std::string_view::npos) {
    without_secrets = without_credentials(text);
    text = without_secrets;
  }
  if (std::all_of(text.begin(), text.end(), needs_no_escape)) {
    literal("\"");
    pending_.append(text) += '"';
    return *this;
  }
  // Kept to ASCII, so that it is harmless on a terminal too.
  return literal(
      nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
}

JsonWriter& JsonWriter::value(std::span<const std::string> texts) {
  begin_array();
  for (const std::string& text : texts) {
    value(text);
  }
  return end();
}

JsonWriter& JsonWriter::value(double number) {
  return literal(nlohmann::json(number).dump());
}

JsonWriter& JsonWriter::value(os::Duration duration) {
  return value(std::chrono::duration<double>(duration).count());
}

JsonWriter& JsonWriter::value(os::Time time) {
  return value(std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count());
}

} // namespace syclcache::cli
