#include "key/key.hpp"

#include "os/text.hpp"

#include <algorithm>

// Any change to what is written here makes every existing entry unreachable. The golden sample in
// the tests guards against doing so by accident.
namespace syclcache {
namespace {

class KeyWriter {
public:
  KeyWriter() { encoded_.reserve(usual_size); }

  /// An empty value is left out, so that a field can be added later without changing other keys.
  void add(std::string_view name, std::string_view value) {
    if (!value.empty()) {
      append_field(encoded_, name, value);
    }
  }

  /// A link's inputs are spelt out under a prefix, so that two keys show where they differ.
  void add_request(const BuildRequest& request, const std::string& prefix = {}) {
    add(concat(prefix, key_field::operation), name_of(request.operation));
    if (request.part) {
      add(concat(prefix, key_field::image), request.part->image);
      add(concat(prefix, key_field::part), request.part->kernels);
    } else if (request.image) {
      add(concat(prefix, key_field::image), request.image->description());
    }
    add(concat(prefix, key_field::options),
        canonical_options(request.keyed_options.value_or(request.options)));
    add(concat(prefix, "base_options"), request.base_options);
    for (const auto& [id, value] : request.constants) {
      add(concat(prefix, key_field::constant_prefix, id), concat("bytes ", to_hex(value)));
    }
    for (const Header& header : request.headers) {
      add(concat(prefix, key_field::header_prefix, header.name), header.text.description());
    }
    for (std::size_t index = 0; index < request.inputs.size(); ++index) {
      add_request(request.inputs[index], concat(prefix, key_field::input_prefix, index, '.'));
    }
  }

  void add_revision(const BuildRequest& request) {
    add(key_field::revision, has_image_of(ImageFormat::Source, request) ? "2" : "");
  }

  Key finish(const Fields& settings) {
    // A variable that is set to nothing may differ from one that is not set.
    for (const Field& setting : settings) {
      append_field(encoded_, concat(key_field::setting_prefix, setting.name), setting.value);
    }
    return Key(std::move(encoded_));
  }

private:
  static constexpr std::size_t usual_size = 1000;

  std::string encoded_;
};

} // namespace

bool lists_compiler(std::string_view compilers, std::string_view build_id) {
  const std::vector<std::string> ids = split(compilers, compiler_separator);
  return std::ranges::find(ids, build_id) != ids.end();
}

std::string CompilerFileIds::for_request(const BuildRequest& request) const {
  std::string list = for_all;
  for (const auto& [format, more] :
       {std::pair(ImageFormat::Source, &for_source), std::pair(ImageFormat::Spirv, &for_spirv)}) {
    if (!more->empty() && has_image_of(format, request)) {
      list += concat(list.empty() ? "" : ", ", *more);
    }
  }
  return list;
}

std::vector<std::string> replaced_files(std::string_view was, std::string_view now) {
  std::vector<std::string> names;
  for (const std::string& item : split(was, ",")) {
    if (const std::string_view file = trim(item); now.find(file) == std::string_view::npos) {
      names.emplace_back(file.substr(0, file.rfind('=')));
    }
  }
  return names;
}

Key make_key(const BuildRequest& request, const DeviceIdentity& device) {
  KeyWriter writer;
  writer.add_request(request);
  writer.add(key_field::api, name_of(device.api));
  writer.add("device.vendor", device.vendor);
  writer.add(key_field::device_name, device.name);
  writer.add(key_field::device_id, device.id);
  writer.add(key_field::device_architecture, device.architecture);
  writer.add(key_field::device_features, device.features);
  writer.add(key_field::driver, device.driver_version);
  writer.add(key_field::driver_library, device.driver_library);
  writer.add(key_field::compiler, device.compiler);
  // An entry of SPIR-V for an Intel GPU has the files in its details: see cache/candidate.hpp.
  if (device.compiler.empty() || has_image_of(ImageFormat::Source, request)) {
    writer.add(key_field::compiler_files, device.files.for_request(request));
  }
  writer.add_revision(request);
  return writer.finish(device.settings);
}

Key make_key(const BuildRequest& request, const TargetIdentity& target) {
  KeyWriter writer;
  writer.add_request(request);
  writer.add(key_field::api, name_of(target.api));
  writer.add(key_field::target, target.target);
  writer.add(key_field::driver, target.driver_build);
  writer.add_revision(request);
  return writer.finish(target.settings);
}

Digest request_digest(std::string_view encoded_key) {
  std::string fields;
  for (ByteReader reader(encoded_key); !reader.at_end();) {
    const auto [name, value] = take_field(reader);
    if (name == key_field::api) {
      break;
    }
    append_field(fields, name, value);
  }
  return Digest::of(fields);
}

Digest request_digest(const BuildRequest& request) {
  return request_digest(make_key(request, TargetIdentity{}).encoded());
}

Key make_custom_key(std::span<const std::pair<std::string_view, std::string_view>> fields) {
  // Short text stays readable. A whole source file would make every hit read it twice.
  constexpr std::size_t max_text_size = 256;
  KeyWriter writer;
  writer.add(key_field::api, "custom");
  for (const auto& [name, value] : fields) {
    const bool readable = value.size() <= max_text_size &&
                          std::all_of(value.begin(), value.end(),
                                      [](char next) { return next >= ' ' && next <= '~'; });
    writer.add(concat(key_field::custom_prefix, name),
               readable ? concat("text ", value)
                        : concat("bytes ", Digest::of(value).hex(), ' ', value.size()));
  }
  return writer.finish({});
}

} // namespace syclcache
