#include "admin/kernel_names.hpp"
#include "os/text.hpp"
#include "output/inspection.hpp"
#include "output/json_writer.hpp"
#include "precompile/files/stored_payload.hpp"

namespace syclcache::cli {
namespace {

std::vector<std::string> demangled(std::vector<std::string> names) {
  for (std::string& name : names) {
    name = admin::demangle_kernel(name);
  }
  return names;
}

template <class Numbers>
void write_numbers(JsonWriter& json, const Numbers& numbers) {
  json.begin_array();
  for (const auto number : numbers) {
    json.value(number);
  }
  json.end();
}

void write_requirements(JsonWriter& json, const Requirements* needs) {
  json.member_or_null("compile_target", needs != nullptr ? needs->compile_target : "")
      .key("requirements");
  if (needs == nullptr) {
    json.null();
    return;
  }
  write_numbers(json.begin_object().key("aspects"), needs->aspects);
  json.key("sub_group_size");
  needs->sub_group_size ? json.value(*needs->sub_group_size) : json.null();
  if (json.key("work_group_size"); needs->work_group_size) {
    write_numbers(json, *needs->work_group_size);
  } else {
    json.null();
  }
  json.member("esimd", needs->is_esimd).member("joint_matrix", needs->uses_joint_matrix).end();
}

void write_properties(JsonWriter& json, const PropertySets& sets) {
  json.key("properties").begin_array();
  for (const property_set& set : sets) {
    for (const property& entry : set.properties) {
      json.begin_object().member("set", set.name).member("name", entry.name);
      if (const auto* bytes = std::get_if<std::string>(&entry.value)) {
        json.member("value", to_hex(*bytes)).end();
      } else {
        json.member("value", std::get<std::uint32_t>(entry.value)).end();
      }
    }
  }
  json.end();
}

void write_image(JsonWriter& json, const ImageFile& file, const FoundImage& image,
                 const Inspection& inspection) {
  json.begin_object().member("name", image.name).member("file", file.path);
  json.member("format", name_of(image.kind)).member("target_spec", image.target_spec);
  json.member("size", image.size).member("stored_size", image.stored_size);
  json.member("compile_options", image.compile_options).member("link_options", image.link_options);
  json.member("kernels", image.entries).member("demangled_kernels", demangled(image.entries));
  const auto needs = inspection.requirements.find(&image);
  write_requirements(json, needs == inspection.requirements.end() ? nullptr : &needs->second);
  write_properties(json, image.properties);
  const auto path = inspection.extraction.paths.find(&image);
  json.member_or_null("extracted", path == inspection.extraction.paths.end() ? "" : path->second);
  json.end();
}

void write_omission(JsonWriter& json, const Omission& omission) {
  json.begin_object().member("name", omission.name).member("reason", omission.reason).end();
}

void write_outlook(JsonWriter& json, const Destination& destination, const Outlook& outlook) {
  const char* answer = outlook.unpredictable.empty() ? "no" : "maybe";
  json.begin_object().member("target", destination.device.name);
  json.member("api", name_of(destination.api))
      .member("compiles", outlook.builds.empty() ? answer : "yes");
  json.key("builds").begin_array();
  for (const Demand* demand : outlook.builds) {
    json.begin_object().member("name", demand->name).member("options", demand->request.options);
    json.member_or_null("guess", demand->guess).end();
  }
  json.end().key("unpredictable").begin_array();
  for (const Omission* omission : outlook.unpredictable) {
    write_omission(json, *omission);
  }
  json.end().key("not_needed").begin_array();
  for (const Omission* omission : outlook.not_needed) {
    write_omission(json, *omission);
  }
  json.end().end();
}

} // namespace

void write_inspection(const Inspection& inspection) {
  JsonWriter json;
  if (const ImageFile& first = inspection.program.files.front(); first.images.empty()) {
    write_properties(json, first.lone_properties);
  }
  json.key("images").begin_array();
  for (const ImageFile& file : inspection.program.files) {
    for (const FoundImage& image : file.images) {
      write_image(json, file, image, inspection);
    }
  }
  json.end().key("left_out").begin_array();
  for (const Omission& omission : inspection.program.omissions) {
    write_omission(json, omission);
  }
  json.end().key("forecasts").begin_array();
  for (const Destination& destination : inspection.destinations) {
    write_outlook(json, destination, outlook_for(inspection, destination));
  }
  json.end().member("failures", inspection.failures).finish();
}

} // namespace syclcache::cli
