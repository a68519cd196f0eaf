// Property sets, registries and images.
#include "library/api/c/bridge.hpp"

#include <algorithm>

namespace syclcache::c {
namespace {

static_assert(int(image_format::detect) == SYCLCACHE_FORMAT_DETECT &&
              int(image_format::spirv) == SYCLCACHE_FORMAT_SPIRV &&
              int(image_format::source) == SYCLCACHE_FORMAT_SOURCE &&
              int(image_format::native) == SYCLCACHE_FORMAT_NATIVE);

property from_c(const syclcache_property& given) {
  property result{.name = required(given.name, "property->name")};
  if (given.type == SYCLCACHE_PROPERTY_NUMBER) {
    result.value = given.number;
  } else if (given.type == SYCLCACHE_PROPERTY_BYTES) {
    result.value = std::string(bytes_of(given.bytes, given.size, "property->bytes"));
    result.unused_bits = given.unused_bits;
  } else {
    refuse("property->type", "is neither SYCLCACHE_PROPERTY_NUMBER nor SYCLCACHE_PROPERTY_BYTES");
  }
  return result;
}

syclcache_property to_c(const property_set& set, const property& held) {
  syclcache_property result{.set = set.name.c_str(), .name = held.name.c_str()};
  if (const auto* bytes = std::get_if<std::string>(&held.value)) {
    result.type = SYCLCACHE_PROPERTY_BYTES;
    result.bytes = bytes->data();
    result.size = bytes->size();
    result.unused_bits = held.unused_bits;
  } else {
    result.type = SYCLCACHE_PROPERTY_NUMBER;
    result.number = std::get<std::uint32_t>(held.value);
  }
  return result;
}

image_description from_c(const syclcache_image_description& given) {
  if (given.format < SYCLCACHE_FORMAT_DETECT || given.format > SYCLCACHE_FORMAT_NATIVE) {
    refuse("description->format", "is none of the SYCLCACHE_FORMAT_ constants");
  }
  return {.bytes = bytes_of(given.bytes, given.size, "description->bytes"),
          .format = static_cast<image_format>(given.format),
          .kernels = texts_of(given.kernels, given.kernel_count, "description->kernels"),
          .compile_options = optional_text(given.compile_options),
          .link_options = optional_text(given.link_options),
          .properties = given.properties ? given.properties->value : std::vector<property_set>(),
          .target_spec = optional_text(given.target_spec),
          .label = optional_text(given.label)};
}

} // namespace
} // namespace syclcache::c

using namespace syclcache::c;

syclcache_status syclcache_properties_parse(const char* text, size_t size,
                                            syclcache_properties** properties) {
  return deliver_handle(properties,
                        [&] { return syclcache::parse_properties(bytes_of(text, size, "text")); });
}

syclcache_status syclcache_properties_format(const syclcache_properties* properties, char** text) {
  return deliver(text, [&] {
    return copy_out(syclcache::format_properties(required(properties, "properties")->value));
  });
}

syclcache_status syclcache_properties_add(syclcache_properties* properties,
                                          const syclcache_property* property) {
  return guarded([&] {
    auto& sets = required(properties, "properties")->value;
    syclcache::property added = from_c(read_struct(property, "property"));
    const std::string name = required(property->set, "property->set");
    const auto set = std::ranges::find(sets, name, &syclcache::property_set::name);
    if (set == sets.end()) {
      sets.push_back({name, {std::move(added)}});
    } else {
      set->properties.push_back(std::move(added));
    }
  });
}

syclcache_status syclcache_properties_count(const syclcache_properties* properties, size_t* count) {
  return deliver(count, [&] {
    std::size_t sum = 0;
    for (const syclcache::property_set& set : required(properties, "properties")->value) {
      sum += set.properties.size();
    }
    return sum;
  });
}

syclcache_status syclcache_properties_get(const syclcache_properties* properties, size_t index,
                                          syclcache_property* property) {
  return guarded([&] {
    for (const syclcache::property_set& set : required(properties, "properties")->value) {
      if (index < set.properties.size()) {
        write_struct(property, to_c(set, set.properties[index]), "property");
        return;
      }
      index -= set.properties.size();
    }
    refuse("index", "is not below the count of properties");
  });
}

void syclcache_properties_release(syclcache_properties* properties) {
  delete properties;
}

syclcache_status syclcache_registry_create(syclcache_registry** registry) {
  return deliver_handle(registry, [] { return syclcache::registry(); });
}

void syclcache_registry_release(syclcache_registry* registry) {
  delete registry;
}

syclcache_status syclcache_register_image(syclcache_registry* registry,
                                          const syclcache_image_description* description,
                                          syclcache_image** image) {
  const auto add = [&] {
    return required(registry, "registry")
        ->value.register_image(from_c(read_struct(description, "description")));
  };
  return image ? deliver_handle(image, add) : guarded(add);
}

syclcache_status syclcache_unregister_image(syclcache_registry* registry,
                                            const syclcache_image* image) {
  return guarded([&] {
    required(registry, "registry")->value.unregister_image(required(image, "image")->value);
  });
}

syclcache_status syclcache_image_id(const syclcache_image* image, char** id) {
  return deliver(id, [&] { return copy_out(required(image, "image")->value.id()); });
}

syclcache_status syclcache_image_kernel_names(const syclcache_image* image, char*** names) {
  return deliver(names, [&] { return copy_out(required(image, "image")->value.kernels()); });
}

void syclcache_image_release(syclcache_image* image) {
  delete image;
}
