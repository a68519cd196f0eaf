#include "output/inspection.hpp"
#include "admin/kernel_names.hpp"
#include "config/units.hpp"
#include "os/text.hpp"
#include "output/phrases.hpp"
#include "output/table.hpp"
#include "precompile/files/stored_payload.hpp"

#include <algorithm>

namespace syclcache::cli {
namespace {

void print_outlook(const Destination& destination, const Outlook& outlook) {
  const std::string verdict = !outlook.builds.empty()
                                  ? concat("up to ", counted(outlook.builds.size(), "build"))
                              : outlook.unpredictable.empty() ? "compiles nothing"
                                                              : "may compile";
  print(styled(concat(destination.device.name, " through ", name_of(destination.api), ": ", verdict,
                      " at run time"),
               Style::Heading));
  print("\n");
  const auto line = [](std::string_view label, const std::string& name, std::string_view remark) {
    print(
        concat("  ", label, printable(name), remark.empty() ? "" : ": ", printable(remark), '\n'));
  };
  for (const Demand* demand : outlook.builds) {
    line("compiles    ", demand->name, demand->guess);
  }
  for (const Omission* omission : outlook.unpredictable) {
    line("unknown     ", omission->name, omission->reason);
  }
  for (const Omission* omission : outlook.not_needed) {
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

void print_image(const FoundImage& image, const Inspection& inspection) {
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

} // namespace

Outlook outlook_for(const Inspection& inspection, const Destination& destination) {
  Outlook outlook;
  for (const Demand& demand : inspection.forecast.demands) {
    if (demand.destination == &destination) {
      outlook.builds.push_back(&demand);
    }
  }
  for (const auto* omissions : {&inspection.forecast.omissions, &inspection.program.omissions}) {
    for (const Omission& omission : *omissions) {
      if (omission.destination == nullptr || omission.destination == &destination) {
        (omission.kind == OmissionKind::NotNeeded ? outlook.not_needed : outlook.unpredictable)
            .push_back(&omission);
      }
    }
  }
  return outlook;
}

void print_images(const Inspection& inspection) {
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

void print_outlooks(const Inspection& inspection) {
  for (const Destination& destination : inspection.destinations) {
    print_outlook(destination, outlook_for(inspection, destination));
  }
}

} // namespace syclcache::cli
