#include "output/inspect_report.hpp"

#include "admin/kernel_names.hpp"
#include "config/units.hpp"
#include "os/text.hpp"
#include "output/console.hpp"
#include "output/json_writer.hpp"
#include "output/phrases.hpp"
#include "output/remarks.hpp"
#include "precompile/expense.hpp"
#include "precompile/files/found_image.hpp"
#include "precompile/kernel_choice.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace syclcache::cli {
namespace {

/// A DestinationReport is one destination's part of the prediction.
struct DestinationReport {
  std::vector<const PredictedBuild*> builds;
  /// These include the files that could not be searched.
  std::vector<const Omission*> unpredictable;
  std::vector<const Omission*> not_needed;
  /// This is the estimate for building each of the images whole.
  Expense estimate;
};

DestinationReport report_for(const InspectReport& inspection, const Destination& destination) {
  DestinationReport report;
  for (const PredictedBuild& build : inspection.prediction.builds) {
    if (build.destination == &destination) {
      report.builds.push_back(&build);
      report.estimate.processor_time += time_to_compile(build);
      report.estimate.size += size_of_entry(build);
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

std::vector<std::string> chosen_among(std::vector<std::string> kernels,
                                      const InspectReport& inspection) {
  std::erase_if(
      kernels, [&](const std::string& name) { return inspection.unchosen_kernels.contains(name); });
  return kernels;
}

/// Names the kernels by the first that was chosen.
std::string sample_of(const std::vector<std::string>& kernels, const InspectReport& inspection) {
  const std::vector<std::string> chosen = chosen_among(kernels, inspection);
  return chosen.empty() ? "" : kernel_and_others(chosen.front(), kernels.size());
}

void print_forecast_heading(const Destination& destination, const DestinationReport& report) {
  const std::string verdict = !report.builds.empty()
                                  ? concat("up to ", counted(report.builds.size(), "build"))
                              : report.unpredictable.empty() ? "compiles nothing"
                                                             : "may compile";
  const std::string expense =
      report.builds.empty() ? ""
                            : concat(", about ", format_duration(report.estimate.processor_time),
                                     " and ", format_size(report.estimate.size), " of disk");
  print(styled(concat(destination.device.name, " through ", name_of(destination.api), ": ", verdict,
                      " at run time", expense),
               Style::Heading));
  print("\n");
}

void print_forecast(DestinationReport report, const InspectReport& inspection, bool prints_all) {
  constexpr std::string_view label = "  compiles    ";
  const std::size_t count = report.builds.size();
  const bool is_summary = !prints_all && count > max_listed_in_full;
  Remarks guesses;
  if (is_summary) {
    for (const PredictedBuild* build : report.builds) {
      if (!build->guess.empty()) {
        guesses.add(build->name, nullptr, build->guess);
      }
    }
    std::ranges::stable_sort(report.builds, std::greater(),
                             [](const PredictedBuild* build) { return cost_of(build->request); });
    report.builds.resize(listed_in_summary);
  }
  for (const PredictedBuild* build : report.builds) {
    const std::string kernels = sample_of(kernels_of(*build), inspection);
    print(concat(label, printable(build->name), kernels.empty() ? "" : ", with ", kernels,
                 is_summary || build->guess.empty() ? "" : ": " + printable(build->guess), '\n'));
  }
  if (is_summary) {
    print_rest(label.size(), concat(count - listed_in_summary, " more"));
  }
  guesses.print_lines("  guessed     ", Remarks::Several::Named, prints_all);

  const auto print_omissions = [prints_all](std::string_view kind, const auto& omissions) {
    Remarks remarks;
    for (const Omission* omission : omissions) {
      if (prints_all || omissions.size() <= max_remarks_in_full) {
        print(concat(kind, printable(concat(omission->name, ": ", omission->reason)), '\n'));
      } else {
        remarks.add(omission->name, nullptr, omission->reason);
      }
    }
    remarks.print_lines(kind, Remarks::Several::Counted, false);
  };
  print_omissions("  unknown     ", report.unpredictable);
  print_omissions("  not needed  ", report.not_needed);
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
  if (const auto state = inspection.bundle_states.find(&image);
      state != inspection.bundle_states.end()) {
    row("State", name_of(state->second));
  }
  const std::vector<std::string> all = kernels_of(image);
  const std::vector<std::string> kernels = chosen_among(all, inspection);
  for (const std::string& kernel : kernels) {
    row(&kernel == &kernels.front() ? "Kernels" : "", admin::demangle_kernel(kernel));
  }
  if (kernels.size() < all.size()) {
    row("", concat("and ", counted(all.size() - kernels.size(), "other")));
  }
  const std::set<std::string_view> is_kernel(all.begin(), all.end());
  std::string_view label = "Exports";
  for (const std::string& name : chosen_among(image.entries, inspection)) {
    if (!is_kernel.contains(name)) {
      row(std::exchange(label, ""), admin::demangle_kernel(name));
    }
  }
  if (const auto path = inspection.extraction.paths.find(&image);
      path != inspection.extraction.paths.end()) {
    row("Extracted to", path->second);
  }
  table.flush();
  print("\n");
}

/// An ImageTally adds up some images.
struct ImageTally {
  std::size_t images = 0;
  std::size_t kernels = 0;
  std::uint64_t size = 0;

  void add(const FoundImage& image) {
    ++images;
    kernels += kernels_among_entries(image).size();
    size += image.size;
  }
};

std::vector<const FoundImage*> all_images_of(const InspectReport& inspection) {
  std::vector<const FoundImage*> images;
  for (const ImageFile& file : inspection.program.files) {
    for (const FoundImage& image : file.images) {
      images.push_back(&image);
    }
  }
  return images;
}

/// Prints how many images of each kind each file has, the largest group first.
void print_image_groups(const InspectReport& inspection) {
  using Group = std::pair<std::vector<std::string>, ImageTally>;
  std::map<Group::first_type, ImageTally> tallies;
  for (const FoundImage* image : all_images_of(inspection)) {
    const auto needs = inspection.requirements.find(image);
    const bool has_target =
        needs != inspection.requirements.end() && !needs->second.compile_target.empty();
    tallies[{image->file, std::string(name_of(image->kind)),
             or_dash(has_target ? needs->second.compile_target : image->target_spec)}]
        .add(*image);
  }
  std::vector<Group> groups(tallies.begin(), tallies.end());
  std::ranges::stable_sort(groups, std::greater(),
                           [](const Group& group) { return group.second.size; });
  groups.resize(std::min(groups.size(), max_listed_in_full));
  Table table({{.title = "FILE", .least_width = 20},
               {"FORMAT"},
               {"FOR"},
               {"IMAGES", Alignment::Right},
               {"KERNELS", Alignment::Right},
               {"SIZE", Alignment::Right}});
  for (auto& [cells, tally] : groups) {
    cells.insert(cells.end(),
                 {concat(tally.images), concat(tally.kernels), format_size(tally.size)});
    table.add_row(std::move(cells));
  }
  table.flush();
  if (groups.size() < tallies.size()) {
    print_rest(0, concat(tallies.size() - groups.size(), " more"));
  }
  print("\n");
}

void print_largest_images(const InspectReport& inspection) {
  std::vector<const FoundImage*> images = all_images_of(inspection);
  std::ranges::stable_sort(images, std::greater(), &FoundImage::size);
  const std::size_t shown = std::min(images.size(), listed_in_summary);
  Table table({{.title = "LARGEST IMAGES", .least_width = 20},
               {"SIZE", Alignment::Right},
               {.title = "KERNELS", .least_width = 30}});
  for (const FoundImage* image : std::span(images).first(shown)) {
    table.add_row({image->name, format_size(image->size),
                   or_dash(sample_of(kernels_of(*image), inspection))});
  }
  table.flush();
  print(
      "This is a summary. --all shows each image and kernel, and --kernel TEXT chooses some.\n\n");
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
  json.member("estimated_processor_seconds", report.estimate.processor_time);
  json.member("estimated_size", report.estimate.size);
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

void print_images(const InspectReport& inspection, bool prints_all) {
  constexpr std::size_t max_kernels_in_full = 200;
  const std::vector<const FoundImage*> images = all_images_of(inspection);
  std::size_t kernels = 0;
  for (const FoundImage* image : images) {
    kernels += chosen_among(image->entries, inspection).size();
  }
  print_properties(inspection.program.files.front().lone_properties);
  if (!prints_all && (images.size() > max_listed_in_full || kernels > max_kernels_in_full)) {
    print_image_groups(inspection);
    print_largest_images(inspection);
  } else {
    for (const FoundImage* image : images) {
      print_image(*image, inspection);
    }
  }
  for (const Omission& omission : inspection.program.omissions) {
    print_warning(concat(omission.name, " was left out: ", omission.reason));
  }
}

void print_predictions(const InspectReport& inspection, bool prints_all) {
  for (const Destination& destination : inspection.destinations) {
    DestinationReport report = report_for(inspection, destination);
    print_forecast_heading(destination, report);
    print_forecast(std::move(report), inspection, prints_all);
  }
}

void print_inspect_total(const InspectReport& inspection) {
  ImageTally total;
  std::size_t chosen = 0;
  for (const FoundImage* image : all_images_of(inspection)) {
    total.add(*image);
    chosen += chosen_among(kernels_of(*image), inspection).size();
  }
  if (total.images > 0) {
    print(concat(counted(total.images, "image"), " in ",
                 counted(inspection.program.files.size(), "file"), ", ", format_size(total.size),
                 ", ", counted(total.kernels, "kernel"),
                 chosen < total.kernels ? concat(", ", chosen, " of them chosen") : "", '\n'));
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
