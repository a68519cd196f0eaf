#include "output/inspect_report.hpp"

#include "admin/kernel_names.hpp"
#include "config/units.hpp"
#include "os/text.hpp"
#include "output/console.hpp"
#include "output/json_writer.hpp"
#include "output/phrases.hpp"
#include "precompile/files/found_image.hpp"

#include <algorithm>

namespace syclcache::cli {
namespace {

/// A DestinationReport is one destination's part of the prediction.
struct DestinationReport {
  std::vector<const PredictedBuild*> builds;
  /// These include the files that could not be searched.
  std::vector<const Omission*> unpredictable;
  std::vector<const Omission*> not_needed;
};

DestinationReport report_for(const InspectReport& inspection, const Destination& destination) {
  DestinationReport report;
  for (const PredictedBuild& build : inspection.prediction.builds) {
    if (build.destination == &destination) {
      report.builds.push_back(&build);
    }
  }
  for (const auto* omissions : {&inspection.prediction.omissions, &inspection.program.omissions}) {
    for (const Omission& omission : *omissions) {
      if (omission.destination == nullptr || omission.destination == &destination) {
        (omission.kind == OmissionKind::NotNeeded ? report.not_needed : report.unpredictable)
            .push_back(&omission);
      }
    }
  }
  return report;
}

void print_destination_report(const Destination& destination, const DestinationReport& report) {
  const std::string verdict = !report.builds.empty()
                                  ? concat("up to ", counted(report.builds.size(), "build"))
                              : report.unpredictable.empty() ? "compiles nothing"
                                                             : "may compile";
  print(styled(concat(destination.device.name, " through ", name_of(destination.api), ": ", verdict,
                      " at run time"),
               Style::Heading));
  print("\n");
  const auto line = [](std::string_view label, const std::string& name, std::string_view remark) {
    print(
        concat("  ", label, printable(name), remark.empty() ? "" : ": ", printable(remark), '\n'));
  };
  for (const PredictedBuild* build : report.builds) {
    line("compiles    ", build->name, build->guess);
  }
  for (const Omission* omission : report.unpredictable) {
    line("unknown     ", omission->name, omission->reason);
  }
  for (const Omission* omission : report.not_needed) {
    line("not needed  ", omission->name, omission->reason);
  }
}

std::string name_of_aspect(std::uint32_t aspect) {
  static const std::map<std::uint32_t, std::string_view> names = {{1, "cpu"},
                                                                  {2, "gpu"},
                                                                  {5, "fp16"},
                                                                  {6, "fp64"},
                                                                  {9, "image"},
                                                                  {28, "atomic64"},
                                                                  {41, "legacy image"},
                                                                  {53, "esimd"},
                                                                  {58, "matrix"},
                                                                  {80, "atomic16"},
                                                                  {81, "virtual functions"}};
  const auto found = names.find(aspect);
  return found == names.end() ? concat("aspect ", aspect) : std::string(found->second);
}

std::string describe(const Requirements& needs) {
  std::vector<std::string> parts;
  std::ranges::transform(needs.aspects, std::back_inserter(parts), name_of_aspect);
  if (needs.sub_group_size) {
    parts.push_back(concat("sub-groups of ", *needs.sub_group_size));
  }
  if (const auto& size = needs.work_group_size) {
    parts.push_back(concat("work-groups of ", (*size)[0], 'x', (*size)[1], 'x', (*size)[2]));
  }
  if (needs.is_esimd) {
    parts.emplace_back("ESIMD");
  }
  if (needs.uses_joint_matrix) {
    parts.emplace_back("joint_matrix");
  }
  return join(parts, ", ");
}

void print_image(const FoundImage& image, const InspectReport& inspection) {
  const auto known = inspection.requirements.find(&image);
  const Requirements needs =
      known == inspection.requirements.end() ? Requirements{} : known->second;
  print(concat(styled(printable(image.name), Style::Heading), '\n'));
  Table table({Column{}, Column{}});
  const auto row = [&table](std::string_view label, std::string_view text) {
    if (!text.empty()) {
      table.add_row({concat("  ", label), std::string(text)});
    }
  };
  row("Format", name_of(image.kind));
  row("Size", image.size == image.stored_size ? format_size(image.size)
                                              : concat(format_size(image.size), ", compressed to ",
                                                       format_size(image.stored_size)));
  row("Target spec", image.target_spec);
  row("Compiled for", needs.compile_target);
  row("Options", image.compile_options);
  row("Link options", image.link_options);
  row("Requires", describe(needs));
  if (needs.bfloat16_library != Bfloat16Library::No) {
    row("Library", needs.bfloat16_library == Bfloat16Library::Native ? "bfloat16, native"
                                                                     : "bfloat16, fallback");
  }
  for (const std::string& entry : image.entries) {
    row(&entry == &image.entries.front() ? "Kernels" : "", admin::demangle_kernel(entry));
  }
  if (const auto path = inspection.extraction.paths.find(&image);
      path != inspection.extraction.paths.end()) {
    row("Extracted to", path->second);
  }
  table.flush();
  print("\n");
}

void print_properties(const PropertySets& sets) {
  for (const property_set& set : sets) {
    print(concat(styled(printable(set.name), Style::Heading), '\n'));
    for (const property& entry : set.properties) {
      const auto* bytes = std::get_if<std::string>(&entry.value);
      const std::string value = bytes == nullptr ? concat(std::get<std::uint32_t>(entry.value))
                                : printable(*bytes) == *bytes ? concat('"', *bytes, '"')
                                                              : concat("bytes ", to_hex(*bytes));
      print(concat("  ", printable(entry.name), " = ", value, '\n'));
    }
  }
}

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
                 const InspectReport& inspection) {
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

void write_destination_report(JsonWriter& json, const Destination& destination,
                              const DestinationReport& report) {
  const char* answer = report.unpredictable.empty() ? "no" : "maybe";
  json.begin_object().member("target", destination.device.name);
  json.member("api", name_of(destination.api))
      .member("compiles", report.builds.empty() ? answer : "yes");
  json.key("builds").begin_array();
  for (const PredictedBuild* build : report.builds) {
    json.begin_object().member("name", build->name).member("options", build->request.options);
    json.member_or_null("guess", build->guess).end();
  }
  json.end().key("unpredictable").begin_array();
  for (const Omission* omission : report.unpredictable) {
    write_omission(json, *omission);
  }
  json.end().key("not_needed").begin_array();
  for (const Omission* omission : report.not_needed) {
    write_omission(json, *omission);
  }
  json.end().end();
}

} // namespace

void print_images(const InspectReport& inspection) {
  std::uint64_t count = 0;
  std::uint64_t size = 0;
  for (const ImageFile& file : inspection.program.files) {
    print_properties(file.lone_properties);
    for (const FoundImage& image : file.images) {
      print_image(image, inspection);
      ++count;
      size += image.size;
    }
  }
  if (count > 0) {
    print(concat(counted(count, "image"), " in ", counted(inspection.program.files.size(), "file"),
                 ", ", format_size(size), '\n'));
  }
  for (const Omission& omission : inspection.program.omissions) {
    print_warning(concat(omission.name, " was left out: ", omission.reason));
  }
}

void print_predictions(const InspectReport& inspection) {
  for (const Destination& destination : inspection.destinations) {
    print_destination_report(destination, report_for(inspection, destination));
  }
}

void print_inspect_json(const InspectReport& inspection) {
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
    write_destination_report(json, destination, report_for(inspection, destination));
  }
  json.end().member("failures", inspection.failures).finish();
}

} // namespace syclcache::cli
