#include "intel/cuttable.hpp"

#include "image/spirv.hpp"
#include "intel/options.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

namespace syclcache {
namespace {

/// An image is large if it has this many kernels, or this many bytes of code. A smaller one takes
/// only a few times as long to build as one of its parts would.
constexpr std::size_t many_kernels = 16;
constexpr std::size_t much_code = 64 << 10;

std::span<const BuildRequest> modules_of(const BuildRequest& request) {
  return request.operation == Operation::Link ? std::span(request.inputs) : std::span(&request, 1);
}

bool makes_executable_of_spirv(const BuildRequest& request) {
  return request.operation != Operation::Compile && !has_part(request) &&
         std::ranges::all_of(modules_of(request), [](const BuildRequest& module) {
           return module.image && module.image->format() == ImageFormat::Spirv;
         });
}

std::vector<std::string> all_options_of(const BuildRequest& request) {
  std::string options = concat(request.base_options, ' ', request.options);
  for (const BuildRequest& input : request.inputs) {
    options += concat(' ', input.options);
  }
  return option_tokens(options);
}

std::string why_options_need_whole(const BuildRequest& request) {
  for (const std::string& token : all_options_of(request)) {
    if (find_option_row(token, option_table::NeedsWhole) != nullptr) {
      return concat("it is built with the option ", printable(token));
    }
  }
  return {};
}

/// DPC++'s device libraries are reserved names too, but a driver need not have them.
bool is_supplied_by_driver(std::string_view symbol) {
  return symbol.find("__spirv_") != std::string_view::npos ||
         (may_be_built_in(symbol) && !symbol.starts_with("__"));
}

/// A whole image would fail to build on such a device, where a part of it might not.
std::string_view missing_feature(const SpirvNeeds& needs,
                                 const std::function<DeviceCapabilities()>& ask) {
  if (!needs.fp16 && !needs.fp64 && !needs.atomic64 && !needs.images && !needs.native_bfloat16 &&
      needs.sub_group_sizes.empty()) {
    return {};
  }
  const DeviceCapabilities device = ask();
  const auto is_missing = [&device](std::uint32_t size) {
    return std::ranges::count(device.sub_group_sizes, size) == 0;
  };
  const std::pair<bool, std::string_view> features[] = {
      {needs.fp16 && !device.has_fp16, "half precision"},
      {needs.fp64 && !device.has_fp64, "double precision"},
      {needs.atomic64 && !device.has_atomic64, "64-bit atomics"},
      {needs.images && !device.has_images, "images"},
      {needs.native_bfloat16 && !device.has_native_bfloat16, "bfloat16"},
      {std::ranges::any_of(needs.sub_group_sizes, is_missing), "a size of sub-groups"}};
  for (const auto& [is_lacking, name] : features) {
    if (is_lacking) {
      return name;
    }
  }
  return {};
}

} // namespace

std::vector<std::size_t> KernelRange::kernels() const {
  std::vector<std::size_t> numbers(size());
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

CuttableRequest::Verdict
CuttableRequest::examine(const BuildRequest& request,
                         const std::function<DeviceCapabilities()>& device) {
  if (!makes_executable_of_spirv(request)) {
    return {};
  }
  const auto made = std::make_shared<CuttableRequest>();
  made->whole_ = request;
  std::string why_whole = why_options_need_whole(request);
  if (why_whole.empty()) {
    why_whole = made->find_main_image();
  }
  if (why_whole.empty()) {
    std::optional<DeviceCapabilities> known;
    why_whole = made->why_unsuitable([&] { return known ? *known : known.emplace(device()); });
  }
  if (!why_whole.empty()) {
    return {.why_whole = std::move(why_whole)};
  }
  for (const std::string_view name : made->kernels()) {
    made->numbers_.emplace(name, made->numbers_.size());
  }
  return {made};
}

/// Surveys each image. Returns why the request must be built whole, or an empty string.
std::string CuttableRequest::find_main_image() {
  const std::span<BuildRequest> modules =
      whole_.operation == Operation::Link ? std::span(whole_.inputs) : std::span(&whole_, 1);
  for (std::size_t index = 0; index < modules.size(); ++index) {
    std::optional<Image>& image = modules[index].image;
    image = image->owned();
    SpirvCutter cutter(image->bytes());
    const SpirvSurvey& survey = cutter.survey();
    if (!survey.obstacle.empty()) {
      return survey.obstacle;
    }
    if (survey.kernels.empty() && survey.has_specialization_constants) {
      return "it links a library that has specialization constants";
    }
    if (survey.kernels.empty()) {
      libraries_.push_back(survey);
    } else if (cutter_) {
      return "it links several images that have kernels";
    } else {
      main_input_ = index;
      cutter_ = std::move(cutter);
    }
  }
  return cutter_ ? "" : "it has no kernels";
}

std::string
CuttableRequest::why_unsuitable(const std::function<DeviceCapabilities()>& device) const {
  const SpirvSurvey& main = cutter_->survey();
  if (main.kernels.size() == 1) {
    return "it has only one kernel";
  }
  if (!std::ranges::all_of(main.kernels, is_dpcpp_kernel_name)) {
    return "it was not made by DPC++";
  }
  if (std::string why = why_symbols_need_whole(); !why.empty()) {
    return why;
  }
  if (main.kernels.size() < many_kernels && main.code_size < much_code) {
    return "it is small";
  }
  for (const std::string& token : all_options_of(whole_)) {
    if (find_option_row(token, option_table::TakenByCpu) == nullptr &&
        device().is_intel_cpu_runtime) {
      return concat("the driver may refuse the option ", printable(token));
    }
  }
  std::string_view missing = missing_feature(main.needs, device);
  for (const SpirvSurvey& library : libraries_) {
    missing = missing.empty() ? missing_feature(library.needs, device) : missing;
  }
  return missing.empty() ? "" : concat("it uses ", missing, ", which the device lacks");
}

/// A cut may drop what the image exports, and may hide that something which it imports is missing.
std::string CuttableRequest::why_symbols_need_whole() const {
  const SpirvSurvey& main = cutter_->survey();
  // The compiler exports helpers of its own, under reserved names.
  if (const auto name = std::ranges::find_if_not(main.exports, may_be_built_in);
      name != main.exports.end()) {
    return concat("it exports the function ", printable(*name));
  }
  std::set<std::string_view> linked;
  std::vector<std::string_view> imports = main.imports;
  for (const SpirvSurvey& library : libraries_) {
    linked.insert(library.exports.begin(), library.exports.end());
    imports.insert(imports.end(), library.imports.begin(), library.imports.end());
  }
  for (const std::string_view name : imports) {
    if (!linked.contains(name) && !is_supplied_by_driver(name)) {
      return concat("it imports ", printable(name));
    }
  }
  return {};
}

std::optional<std::size_t> CuttableRequest::number_of(std::string_view kernel) const {
  const auto found = numbers_.find(kernel);
  return found != numbers_.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<std::size_t> CuttableRequest::numbers_of(std::span<const std::string> names) const {
  std::vector<std::size_t> numbers;
  for (const std::string& name : names) {
    if (const auto number = number_of(name)) {
      numbers.push_back(*number);
    }
  }
  return numbers;
}

std::vector<KernelRange> CuttableRequest::ranges_at(std::size_t depth) const {
  std::vector<KernelRange> ranges{all_kernels()};
  for (; depth > 0; --depth) {
    for (const KernelRange range : std::exchange(ranges, {})) {
      std::ranges::copy_if(range.halves(), std::back_inserter(ranges), &KernelRange::size);
    }
  }
  return ranges;
}

BuildRequest& CuttableRequest::main_of(BuildRequest& request) const {
  return request.operation == Operation::Link ? request.inputs[main_input_] : request;
}

BuildRequest CuttableRequest::request_named(std::string kernels) const {
  BuildRequest request = whole_;
  BuildRequest& main = main_of(request);
  main.part = {main.image->description(), std::move(kernels)};
  return request;
}

BuildRequest CuttableRequest::request_to_find(KernelRange range) const {
  return request_named(concat(range.first + 1, range.size() > 1 ? concat('-', range.end) : "",
                              " of ", kernels().size()));
}

BuildRequest CuttableRequest::request_to_build(KernelRange range,
                                               std::span<const std::size_t> kernels) const {
  BuildRequest request = request_to_find(range);
  main_of(request).image = Image::owning(ImageFormat::Spirv, cutter_->cut(kernels));
  return request;
}

BuildRequest CuttableRequest::request_for_veto() const {
  return request_named(std::string(no_part));
}

} // namespace syclcache
