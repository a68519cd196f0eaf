#include "precompile/recorded/bfloat16.hpp"

#include "image/spirv.hpp"
#include "os/bytes.hpp"
#include "os/file.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <system_error>

namespace syclcache {
namespace {

/// They have 4 and 7 KiB.
constexpr std::size_t max_bfloat16_library_size = std::size_t{1} << 20;

std::vector<std::string> dpcpp_library_folders(const os::Environment& environment) {
  std::vector<std::string> folders =
      split(os::value_of(environment, "LD_LIBRARY_PATH").value_or(""), ":");
  if (const auto root = os::value_of(environment, "CMPLR_ROOT")) {
    folders.push_back(*root + "/lib");
  }
  for (const std::string& folder : split(os::value_of(environment, "PATH").value_or(""), ":")) {
    folders.push_back(folder + "/../lib");
  }
  return folders;
}

std::optional<Image> installed_library(const std::string& folder, std::string_view kind) {
  try {
    auto bytes = os::read_file(concat(folder, "/libsycl-", kind, "-bfloat16.spv"),
                               max_bfloat16_library_size);
    return bytes && is_spirv(*bytes)
               ? std::optional(Image::owning(ImageFormat::Spirv, std::move(*bytes)))
               : std::nullopt;
  } catch (const std::system_error&) {
    // A search path may name anything.
    return std::nullopt;
  }
}

} // namespace

Bfloat16Library bfloat16_library_in(const Image& image) {
  const std::string_view bytes = image.bytes();
  try {
    if (image.format() != ImageFormat::Spirv || bytes.size() > max_bfloat16_library_size ||
        !spirv_kernel_names(bytes).empty() ||
        std::ranges::count(spirv_linkage(bytes).exports, "__devicelib_ConvertFToBF16INTEL") == 0) {
      return Bfloat16Library::No;
    }
  } catch (const FormatError&) {
    return Bfloat16Library::No;
  }
  return bytes.find("SPV_INTEL_bfloat16_conversion") != std::string_view::npos
             ? Bfloat16Library::Native
             : Bfloat16Library::Fallback;
}

Bfloat16Libraries::Bfloat16Libraries(std::span<const Record> records,
                                     const os::Environment& environment) {
  for (const std::string& folder : dpcpp_library_folders(environment)) {
    const auto fallback = installed_library(folder, "fallback");
    const auto native = fallback ? installed_library(folder, "native") : std::nullopt;
    if (fallback && native) {
      installed_.push_back({*fallback, *native});
    }
  }
  for (const Record& record : records) {
    for (const BuildRequest& input : record.request.inputs) {
      const auto kind = input.image ? bfloat16_library_in(*input.image) : Bfloat16Library::No;
      if (kind != Bfloat16Library::No) {
        (kind == Bfloat16Library::Native ? recorded_native_ : recorded_fallback_) = input.image;
      }
    }
  }
}

std::optional<Image> Bfloat16Libraries::counterpart_of(const Image& library) const {
  const bool is_native = bfloat16_library_in(library) == Bfloat16Library::Native;
  for (const Pair& pair : installed_) {
    if ((is_native ? pair.native : pair.fallback).digest() == library.digest()) {
      return is_native ? pair.fallback : pair.native;
    }
  }
  return is_native ? recorded_fallback_ : recorded_native_;
}

} // namespace syclcache
