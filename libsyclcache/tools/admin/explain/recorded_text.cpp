#include "admin/explain/recorded_text.hpp"

#include "os/log.hpp"
#include "store/entry.hpp"
#include "store/layout.hpp"

namespace syclcache::admin {
namespace {

constexpr std::uint64_t max_total_text_size = std::uint64_t{128} << 20;
/// This is the size as stored. Source is about five times as large once it is decompressed.
constexpr std::uint64_t max_stored_inputs_size = std::uint64_t{8} << 20;

std::optional<std::string_view> text_in(const BuildRequest& request, std::string_view field) {
  if (field == key_field::image && request.image &&
      request.image->format() == ImageFormat::Source) {
    return request.image->bytes();
  }
  for (const Header& header : request.headers) {
    if (field == concat(key_field::header_prefix, header.name)) {
      return header.text.bytes();
    }
  }
  for (std::size_t index = 0; index < request.inputs.size(); ++index) {
    if (const std::string prefix = concat(key_field::input_prefix, index, '.');
        field.starts_with(prefix)) {
      return text_in(request.inputs[index], field.substr(prefix.size()));
    }
  }
  return std::nullopt;
}

} // namespace

std::optional<BuildRequest> RecordedTexts::read(const std::string& root, const Digest& key) try {
  const auto file = os::File::open(entry_path(root, key), os::Links::Refuse);
  if (!file) {
    return std::nullopt;
  }
  const std::uint64_t size = file->status().size;
  const std::uint64_t stored_size = read_entry_summary(*file, size, key).inputs_size;
  if (stored_size == 0 || stored_size > max_stored_inputs_size) {
    return std::nullopt;
  }
  const std::string recorded = read_recorded_inputs(*file, size, key);
  total_size_ += recorded.size();
  return parse_recorded_request(recorded);
} catch (const std::runtime_error& error) {
  log::debug("the inputs of ", key.hex(), " cannot be read: ", error.what());
  return std::nullopt;
}

const BuildRequest* RecordedTexts::request_of(const Digest& key) {
  const auto [place, is_new] = requests_.try_emplace(key);
  std::optional<BuildRequest>& request = place->second;
  for (const std::string& root : roots_) {
    if (is_new && !request && total_size_ < max_total_text_size) {
      request = read(root, key);
    }
  }
  return request ? &*request : nullptr;
}

std::optional<std::string_view> RecordedTexts::text_of(const Digest& key, std::string_view field) {
  const BuildRequest* request = request_of(key);
  return request != nullptr ? text_in(*request, field) : std::nullopt;
}

} // namespace syclcache::admin
