#include "precompile/recorded/profile.hpp"

#include "admin/part_names.hpp"
#include "admin/profiles.hpp"
#include "cache/growth.hpp"
#include "config/units.hpp"
#include "os/log.hpp"
#include "os/signals.hpp"
#include "os/text.hpp"
#include "precompile/files/program_files.hpp"
#include "precompile/parts.hpp"
#include "precompile/recorded/predict.hpp"
#include "store/layout.hpp"

#include <algorithm>
#include <iterator>
#include <set>

namespace syclcache {
namespace {

/// Returns the builds that give these kernels of an image their code, as the step's part did.
std::vector<PredictedBuild> builds_like_part(const PredictedBuild& whole,
                                             std::span<const std::string> names, bool is_single) {
  const auto request = cuttable_form_of(whole);
  if (!request || (!is_single && whole.destination->device.is_intel_cpu_runtime)) {
    return {whole};
  }
  const std::vector<std::size_t> kernels = request->numbers_of(names);
  std::vector<PredictedBuild> builds;
  for (const KernelRange range : is_single && !kernels.empty()
                                     ? std::vector<KernelRange>{{kernels[0], kernels[0] + 1}}
                                     : request->ranges_at(PartGrowth::shared_depth)) {
    if (std::ranges::any_of(kernels, [range](std::size_t next) { return range.contains(next); })) {
      builds.push_back(build_of_part(whole, *request, range, range.kernels()));
    }
  }
  return builds;
}

std::vector<PredictedBuild> builds_by_names(const ProfileStep& step, const StepContext& context,
                                            DpcppForecast& images) {
  const auto part = context.cache.settings().parts ? admin::origin_of_part(decode_fields(step.key))
                                                   : std::nullopt;
  std::set<std::size_t> positions;
  for (const std::string& kernel : step.kernels) {
    std::ranges::copy(images.positions_with(kernel), std::inserter(positions, positions.end()));
  }
  std::vector<PredictedBuild> builds;
  for (const std::size_t position : positions) {
    for (PredictedBuild& whole : images.builds_for(position)) {
      whole.program = context.program;
      whole.is_recorded = true;
      std::ranges::move(part ? builds_like_part(whole, step.kernels, step.kernels.size() == 1)
                             : std::vector{whole},
                        std::back_inserter(builds));
    }
  }
  return builds;
}

/// Returns whether the program has the step's kernels, but only in GPU binaries.
bool has_only_binaries_for(const ProfileStep& step, const DpcppForecast& images) {
  const auto is_binary = [&images](std::size_t position) {
    return images.images()[position].kind != PayloadKind::Spirv;
  };
  return !step.kernels.empty() && std::ranges::all_of(step.kernels, [&](const std::string& kernel) {
    const std::vector<std::size_t> positions = images.positions_with(kernel);
    return !positions.empty() && std::ranges::all_of(positions, is_binary);
  });
}

/// Returns the images that the program has today, if its files can be found.
std::vector<FoundImage> current_images(const Profile& profile, const std::string& path,
                                       const os::Environment& environment) {
  std::vector<FoundImage> images;
  std::vector<std::string> files;
  try {
    for (ImageFile& file : read_program(path, environment).files) {
      files.push_back(file.path);
      std::ranges::move(file.images, std::back_inserter(images));
    }
  } catch (const InvalidValue& error) {
    log::debug(error.what());
  }
  // A library that the program opens by itself is known only from the profile.
  const std::size_t known = files.size();
  for (const std::string& file : profile.files) {
    const auto has_its_name = [&file](const std::string& other) {
      return concat('/', other).ends_with(file.substr(std::min(file.rfind('/'), file.size())));
    };
    if (std::ranges::none_of(files, has_its_name)) {
      files.push_back(file);
    }
  }
  std::ranges::move(images_in(std::span(files).subspan(known), environment),
                    std::back_inserter(images));
  return images;
}

void add_profile(const Profile& profile, const std::string& path, bool keeps_devices,
                 const Cache& cache, std::span<const Destination> destinations,
                 const os::Environment& environment, Prediction& prediction) {
  const auto has_run_on = [&profile](const Destination& destination) {
    return std::ranges::any_of(profile.steps, [&](const ProfileStep& step) {
      return was_seen_on(decode_fields(step.key), destination);
    });
  };
  keeps_devices = keeps_devices && std::ranges::any_of(destinations, has_run_on);
  const std::vector<FoundImage> found = current_images(profile, path, environment);
  for (const Destination& destination : destinations) {
    if (keeps_devices && !has_run_on(destination)) {
      continue;
    }
    DpcppForecast images(found, destination, environment);
    for (const ProfileStep& step : profile.steps) {
      throw_if_interrupted();
      Prediction next =
          predict_step(step, {cache, destination, environment, profile.program}, &images);
      std::ranges::move(next.builds, std::back_inserter(prediction.builds));
      std::ranges::move(next.omissions, std::back_inserter(prediction.omissions));
    }
  }
}

} // namespace

std::string record_of(const ProfileStep& step, const Cache& cache) {
  std::string record = step.record;
  const Digest key = Digest::of(step.key);
  for (const Store* store : cache.stores()) {
    if (const auto file = record.empty() && check_root(store->root(), StoreAccess::ReadOnly)
                              ? os::File::open(entry_path(store->root(), key), os::Links::Refuse)
                              : std::nullopt) {
      record = read_recorded_inputs(*file, file->status().size, key);
    }
  }
  return record;
}

Prediction predict_step(const ProfileStep& step, const StepContext& context,
                        DpcppForecast* images) {
  const Fields key = decode_fields(step.key);
  const std::string name =
      concat(context.program, ", build ", request_digest(step.key).short_hex());
  const auto by_names = [&] {
    return images != nullptr ? builds_by_names(step, context, *images)
                             : std::vector<PredictedBuild>();
  };
  const bool is_useless_part = admin::origin_of_part(key) && (!takes_parts(context.destination) ||
                                                              !context.cache.settings().parts);
  const auto position = images != nullptr ? images->main_position_in(key) : std::nullopt;
  const FoundImage* image = position ? &images->images()[*position] : nullptr;
  // The driver takes the options for the SPIR-V in a GPU binary from that binary, so the record's
  // cannot be translated.
  const bool moves_binary = image != nullptr && image->kind != PayloadKind::Spirv &&
                            !was_seen_on(key, context.destination);
  if (is_useless_part || moves_binary || (images != nullptr && image == nullptr)) {
    if (auto builds = by_names(); !builds.empty() || is_useless_part) {
      return {std::move(builds)};
    }
    if (images != nullptr && image == nullptr && has_only_binaries_for(step, *images)) {
      return {.omissions = {{name, &context.destination, OmissionKind::NotNeeded,
                             "the program has native code for it", step.kernels}}};
    }
  }
  std::string problem = "the profile has no record of it";
  try {
    if (const std::string recorded = record_of(step, context.cache); !recorded.empty()) {
      std::optional<RecordedBuild> record = parse_record(key, recorded);
      if (!record) {
        return {};
      }
      record->name = name;
      record->program = context.program;
      record->runtime = image != nullptr ? image->runtime : nullptr;
      return predict_recorded({{std::move(*record)}}, {&context.destination, 1},
                              context.environment, context.working_folder);
    }
  } catch (const std::runtime_error& error) {
    problem = concat("its record cannot be read: ", error.what());
  }
  Prediction prediction{by_names()};
  if (prediction.builds.empty()) {
    prediction.omissions.push_back(
        {name, &context.destination, OmissionKind::Unpredictable, problem});
  }
  return prediction;
}

std::vector<FoundImage> images_in(std::span<const std::string> paths,
                                  const os::Environment& environment) {
  std::vector<ImageFile> files;
  for (const std::string& path : paths) {
    try {
      files.push_back(read_if_host_elf(path).value_or(ImageFile{}));
    } catch (const std::runtime_error& error) {
      log::debug(error.what());
    }
  }
  find_runtimes(files, paths, {}, environment);
  std::vector<FoundImage> images;
  for (ImageFile& file : files) {
    std::ranges::move(file.images, std::back_inserter(images));
  }
  return images;
}

Prediction predict_profiles(const ProfileChoice& choice, const Cache& cache,
                            std::span<const Destination> destinations,
                            const os::Environment& environment) {
  Prediction prediction;
  for (const std::string& program : choice.programs) {
    const std::string name = program.substr(program.rfind('/') + 1);
    const std::optional<Profile> profile = read_profile(cache.stores(), name);
    if (!profile) {
      throw InvalidValue(concat("there is no profile of '", name,
                                "'. Run it once under 'syclcache run', on any device. "
                                "'syclcache list --profiles' shows the programs that have one."));
    }
    add_profile(*profile, program, false, cache, destinations, environment, prediction);
  }
  if (choice.used_since) {
    for (const admin::StoredProfile& stored : admin::read_profiles(cache.settings().dir)) {
      const os::Time used = stored.file.last_used;
      if (used >= *choice.used_since && !is_dated_as_unused(used)) {
        add_profile(stored.profile, "", true, cache, destinations, environment, prediction);
      }
    }
  }
  return prediction;
}

} // namespace syclcache
