#include "precompile/recorded/dpcpp_key.hpp"

#include "admin/dpcpp/device.hpp"
#include "image/spirv.hpp"
#include "key/options.hpp"
#include "os/text.hpp"
#include "precompile/dpcpp/spellings.hpp"
#include "precompile/recorded/constant_block.hpp"

#include <algorithm>
#include <numeric>

namespace syclcache {
namespace {

/// Where in a word a second option starts, or npos.
std::size_t seam_in(std::string_view word) {
  constexpr std::string_view last_on_level_zero = dpcpp_option::level_zero_optimised;
  if (word.starts_with(concat(last_on_level_zero, '-'))) {
    return last_on_level_zero.size();
  }
  // Macros, paths and quoted text may hold anything.
  if (!word.starts_with('-') || word.starts_with("-D") || word.starts_with("-I") ||
      word.find_first_of("'\"") != std::string_view::npos) {
    return std::string_view::npos;
  }
  return std::min(word.find("-cl-", 2), word.find("-ze-", 2));
}

/// The key has them in the order of their first symbols' names. DPC++ passes the one with the
/// kernel first.
void put_main_image_first(std::vector<Image>& modules, std::vector<std::string>& guesses) {
  const auto has_kernels = [](const Image& module) {
    return !spirv_kernel_names(module.bytes()).empty();
  };
  const auto libraries = std::ranges::stable_partition(modules, has_kernels);
  if (libraries.begin() - modules.begin() > 1) {
    std::stable_partition(modules.begin(), libraries.begin(), [](const Image& module) {
      return std::ranges::any_of(spirv_linkage(module.bytes()).imports, [](const auto& name) {
        return name.find("__spirv_") == std::string::npos;
      });
    });
    guesses.emplace_back("of the linked images with kernels, the first with imports is launched");
  }
}

/// Returns them with the position of the module that they are for.
std::pair<std::size_t, Constants> constants_for(std::span<const Image> modules,
                                                std::string_view block,
                                                std::vector<std::string>& guesses) {
  const auto has_any = [](const Image& module) { return !spirv_constants(module.bytes()).empty(); };
  const auto owner = std::ranges::find_if(modules, has_any);
  if (block.empty() || owner == modules.end()) {
    return {};
  }
  auto found = std::ranges::count_if(modules, has_any) == 1
                   ? constants_in_block(owner->bytes(), block)
                   : std::nullopt;
  if (!found) {
    throw std::runtime_error("DPC++'s cache does not say which of its specialization constants has "
                             "which value. Run the program once under syclcache");
  }
  if (found->assumes_padding) {
    guesses.emplace_back("its specialization constants are aligned as their members need");
  }
  return {owner - modules.begin(), std::move(found->values)};
}

} // namespace

DpcppOptions separate_dpcpp_options(std::string_view joined) {
  std::size_t start = 0;
  for (const std::string& word : option_tokens(joined)) {
    start = joined.find(word, start);
    if (const std::size_t seam = seam_in(word); seam != std::string_view::npos) {
      return {std::string(joined.substr(0, start + seam)),
              std::string(joined.substr(start + seam))};
    }
    start += word.size();
  }
  return {.compile = std::string(joined)};
}

std::vector<Record> records_for_dpcpp_key(const admin::dpcpp::Source& source,
                                          std::string_view images,
                                          const os::Environment& environment) {
  if (!is_spirv(images)) {
    throw std::runtime_error(
        "it was made from a native binary, which is for one device and driver");
  }
  std::vector<Image> modules;
  for (const std::string_view module : split_spirv_modules(images)) {
    check_spirv_lengths(module);
    modules.push_back(Image::owning(ImageFormat::Spirv, std::string(module)));
  }
  const admin::dpcpp::Device device(source.device);
  Record record{.api = device.api().value_or(Api::OpenCl),
                .target = device.target(),
                .is_known_as_dpcpp = true};
  const DpcppOptions options = separate_dpcpp_options(source.options);
  if (!options.link.empty()) {
    record.guesses.push_back(concat("its link options are '", options.link, '\''));
  }
  put_main_image_first(modules, record.guesses);
  const auto [owner, constants] = constants_for(modules, source.constants, record.guesses);
  if (modules.size() == 1) {
    record.request = dpcpp_build_request(modules.front(), options, record.api, environment);
    record.request.constants = constants;
    return {record};
  }

  const bool tries_all = modules.size() - 1 <= max_permuted_images;
  if (!tries_all) {
    record.guesses.emplace_back("DPC++ links its images in the order in which it stored them");
  }
  BuildRequest link = dpcpp_link_request(modules, options, record.api, environment);
  link.inputs[owner].constants = constants;
  record.request = link;
  std::vector<std::size_t> order(modules.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<Record> records;
  do {
    std::ranges::transform(order, record.request.inputs.begin(),
                           [&link](std::size_t index) { return link.inputs[index]; });
    records.push_back(record);
  } while (tries_all && std::next_permutation(order.begin() + 1, order.end()));
  return records;
}

} // namespace syclcache
