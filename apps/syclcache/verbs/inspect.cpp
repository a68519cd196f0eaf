#include "options/precompile_options.hpp"
#include "output/inspect_report.hpp"
#include "output/reports.hpp"
#include "precompile/dpcpp/predict.hpp"

namespace syclcache::cli {
namespace {

std::vector<Destination> chosen_destinations(const Invocation& invocation) {
  const TargetChoice targets = chosen_targets(invocation);
  if (targets.native) {
    throw InvalidValue("inspect opens no driver, so it cannot take the target native. Give the "
                       "name that 'syclcache devices' shows.");
  }
  if (targets.empty() && (invocation.has("--target") || invocation.has(api_option.name))) {
    throw InvalidValue("no target is named. Give one, as in --target intel_gpu_pvc.");
  }
  return destinations_for(targets.named, chosen_apis(invocation));
}

void note_requirements(InspectReport& inspection) {
  for (const ImageFile& file : inspection.program.files) {
    for (const FoundImage& image : file.images) {
      try {
        inspection.requirements.emplace(&image, read_requirements(image.properties));
      } catch (const FormatError& error) {
        inspection.failures.push_back(concat(image.name, ": ", error.what()));
      }
    }
  }
}

ExitStatus inspect(const Invocation& invocation) {
  const std::string& path = invocation.operands.front();
  const auto folder = invocation.value("--extract");
  InspectReport inspection;
  inspection.destinations = chosen_destinations(invocation);
  // Properties with no code beside them can be shown, and no more.
  if (!folder && inspection.destinations.empty() && kind_of_file(path) == InputKind::Properties) {
    inspection.program.files.push_back(read_image_file(path));
  } else {
    inspection.program = read_program(path, invocation.environment);
  }
  if (folder) {
    inspection.extraction = extract_images(inspection.program.files, *folder);
    inspection.failures = inspection.extraction.failures;
  }
  note_requirements(inspection);
  if (!inspection.destinations.empty()) {
    std::vector<FoundImage> images;
    for (const ImageFile& file : inspection.program.files) {
      images.insert(images.end(), file.images.begin(), file.images.end());
    }
    inspection.prediction = predict_dpcpp(images, inspection.destinations, invocation.environment);
  }
  if (invocation.wants_json()) {
    print_inspect_json(inspection);
  } else {
    if (folder || inspection.destinations.empty()) {
      print_images(inspection);
    }
    print_predictions(inspection);
  }
  return report_errors(inspection.failures);
}

} // namespace

Verb inspect_verb() {
  return {.name = "inspect",
          .summary = "List the device images in a program, and what it will compile on a GPU",
          .options = {{"--target", "T[,T...]", "Say what it compiles at run time on these GPUs"},
                      api_option,
                      {"--extract", "DIR", "Write each image and its .prop file to this folder"},
                      json_option},
          .operands = Operands::One,
          .operand_names = "FILE",
          .examples = {"syclcache inspect ./app", "syclcache inspect --target bmg_g21 ./app",
                       "syclcache inspect --extract images libkernels.so"},
          .action = inspect};
}

} // namespace syclcache::cli
