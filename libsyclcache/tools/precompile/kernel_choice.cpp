#include "precompile/kernel_choice.hpp"

#include "admin/kernel_names.hpp"
#include "config/units.hpp"
#include "image/spirv.hpp"
#include "intel/zebin.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <iterator>
#include <set>

namespace syclcache {
namespace {

std::vector<std::string> kernels_in_image(const Image& image) try {
  return image.format() == ImageFormat::Spirv    ? spirv_kernel_names(image.bytes())
         : image.format() == ImageFormat::Native ? native_kernel_names(image.bytes())
                                                 : std::vector<std::string>();
} catch (const FormatError&) {
  // The compiler will say what is wrong with it.
  return {};
}

} // namespace

std::vector<std::string> kernels_of(const FoundImage& image) {
  const std::vector<std::string_view> kernels = kernels_among_entries(image);
  return {kernels.begin(), kernels.end()};
}

std::vector<std::string> kernels_of(const PredictedBuild& build) {
  const BuildRequest& request = build.request;
  if (has_image_of(ImageFormat::Source, request) && !build.kernels.empty()) {
    return build.kernels;
  }
  std::vector<std::string> kernels;
  for (const BuildRequest& module : request.image ? std::span(&request, 1) : request.inputs) {
    if (module.image) {
      std::ranges::move(kernels_in_image(*module.image), std::back_inserter(kernels));
    }
  }
  return kernels;
}

template <class Test>
bool KernelChoice::note_texts_that_pass(const Test& test) {
  bool has_passed = false;
  for (std::size_t index = 0; index < texts_.size(); ++index) {
    if (test(texts_[index])) {
      is_found_[index] = has_passed = true;
    }
  }
  return has_passed;
}

bool KernelChoice::picks(const std::string& kernel) {
  if (is_everything()) {
    return true;
  }
  const auto [verdict, is_new] = verdicts_.try_emplace(kernel);
  if (is_new) {
    verdict->second = note_texts_that_pass(
        [&kernel](const std::string& text) { return admin::kernel_mentions(kernel, text); });
  }
  return verdict->second;
}

bool KernelChoice::picks_any(std::span<const std::string> kernels) {
  // It does not stop at the first, since another text may be in a later kernel only.
  return std::ranges::count_if(kernels, [this](const auto& kernel) { return picks(kernel); }) > 0;
}

bool KernelChoice::occurs_in_source(const BuildRequest& request) {
  bool occurs = false;
  for (const BuildRequest& input : request.inputs) {
    occurs |= occurs_in_source(input);
  }
  if (request.image && request.image->format() == ImageFormat::Source) {
    occurs |= note_texts_that_pass([&request](const std::string& text) {
      const auto has_it = [&text](const Image& file) {
        return admin::mentions(file.bytes(), text);
      };
      return has_it(*request.image) || std::ranges::any_of(request.headers, has_it, &Header::text);
    });
  }
  return occurs;
}

void KernelChoice::narrow(Prediction& prediction) {
  if (is_everything()) {
    return;
  }
  const auto is_picked = [this](const PredictedBuild& build) {
    const bool is_named = picks_any(kernels_of(build));
    return (build.kernels.empty() && occurs_in_source(build.request)) || is_named;
  };
  std::set<Digest> needed;
  for (const PredictedBuild& build : prediction.builds) {
    if (is_picked(build)) {
      needed.insert(request_digest(build.request));
      for (const BuildRequest& input : build.request.inputs) {
        needed.insert(request_digest(input));
      }
    }
  }
  std::erase_if(prediction.builds, [&needed](const PredictedBuild& build) {
    return !needed.contains(request_digest(build.request));
  });
  std::erase_if(prediction.omissions, [this](const Omission& omission) {
    return omission.kernels.empty() ? omission.kind == OmissionKind::NotNeeded
                                    : !picks_any(omission.kernels);
  });
}

void KernelChoice::check_all_are_found(std::span<const Omission> omissions,
                                       std::string_view remedy) const {
  const auto hiding = std::ranges::find_if(omissions, [](const Omission& omission) {
    return omission.destination == nullptr && omission.kernels.empty();
  });
  const std::string end = hiding == omissions.end()
                              ? std::string(remedy)
                              : concat("But ", hiding->name, " was left out: ", hiding->reason);
  for (std::size_t index = 0; index < texts_.size(); ++index) {
    if (!is_found_[index]) {
      throw InvalidValue(
          concat("--kernel: no kernel has '", texts_[index], "' in its name. ", end));
    }
  }
}

} // namespace syclcache
