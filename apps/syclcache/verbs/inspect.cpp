#include "options/precompile_options.hpp"
#include "output/inspect_report.hpp"
#include "output/reports.hpp"
#include "precompile/dpcpp/predict.hpp"
#include "precompile/kernel_choice.hpp"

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
        if (const auto state = bundle_state_of(image.properties)) {
          inspection.bundle_states.emplace(&image, *state);
        }
        inspection.requirements.emplace(&image, read_requirements(image.properties));
      } catch (const FormatError& error) {
        inspection.failures.push_back(concat(image.name, ": ", error.what()));
      }
    }
  }
}

/// Drops the images, the builds and the omissions that have none of the chosen kernels.
void keep_chosen(InspectReport& inspection, KernelChoice& choice) {
  for (ImageFile& file : inspection.program.files) {
    std::erase_if(file.images, [&choice](const FoundImage& image) {
      return !choice.picks_any(kernels_of(image));
    });
    for (const FoundImage& image : file.images) {
      for (const std::string& kernel : image.entries) {
        if (!choice.picks(kernel)) {
          inspection.unchosen_kernels.insert(kernel);
        }
      }
    }
  }
  choice.check_all_are_found(inspection.program.omissions,
                             "Leave it out and give --all, to see the names.");
  std::erase_if(inspection.program.files,
                [](const ImageFile& file) { return file.images.empty(); });
  choice.narrow(inspection.prediction);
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
  // The prediction needs all images, since a chosen one may be linked with the others.
  if (!inspection.destinations.empty()) {
    std::vector<FoundImage> images;
    for (const ImageFile& file : inspection.program.files) {
      images.insert(images.end(), file.images.begin(), file.images.end());
    }
    inspection.prediction = predict_dpcpp(images, inspection.destinations, invocation.environment);
  }
  if (KernelChoice choice(invocation.values(kernel_choice_option.name)); !choice.is_everything()) {
    keep_chosen(inspection, choice);
  }
  if (folder) {
    inspection.extraction = extract_images(inspection.program.files, *folder);
    inspection.failures = inspection.extraction.failures;
  }
  note_requirements(inspection);
  if (invocation.wants_json()) {
    print_inspect_json(inspection);
  } else {
    const bool prints_all = invocation.has(long_report_option.name);
    if (folder || inspection.destinations.empty()) {
      print_images(inspection, prints_all);
    }
    print_predictions(inspection, prints_all);
    print_inspect_total(inspection);
  }
  return report_errors(inspection.failures);
}

} // namespace

Verb inspect_verb() {
  return {.name = "inspect",
          .summary = "List the device images in a program, and what it will compile on a GPU",
          .options = {{"--target", "T[,T...]", "Say what it compiles at run time on these GPUs"},
                      api_option,
                      kernel_choice_option,
                      {"--extract", "DIR", "Write each image and its .prop file to this folder"},
                      long_report_option,
                      json_option},
          .operands = Operands::One,
          .operand_names = "FILE",
          .examples = {"syclcache inspect ./app", "syclcache inspect --target bmg_g21 ./app",
                       "syclcache inspect --kernel kmeans --all libonedal_dpc.so",
                       "syclcache inspect --extract images libkernels.so"},
          .action = inspect};
}

} // namespace syclcache::cli
