#include "precompile/dpcpp/device_libraries.hpp"

#include "image/spirv.hpp"
#include "intel/options.hpp"
#include "os/bytes.hpp"
#include "os/file.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache {
namespace {

struct LibraryRow {
  /// The file is libsycl-NAME.spv.
  std::string_view name;
  /// A device that has this extension does without the file.
  std::string_view extension;
};

constexpr LibraryRow assert_row = {"fallback-cassert", "cl_intel_devicelib_assert"};
constexpr LibraryRow bfloat16_row = {"fallback-bfloat16", "cl_intel_bfloat16_conversions"};
constexpr std::string_view native_bfloat16_name = "native-bfloat16";

/// The rows are in the order of their bits. No driver has the extensions that are not named.
constexpr LibraryRow library_rows[] = {
    assert_row,           {"fallback-cmath"},        {"fallback-cmath-fp64"},
    {"fallback-complex"}, {"fallback-complex-fp64"}, {"fallback-cstring"},
    {"fallback-imf"},     {"fallback-imf-fp64"},     {"fallback-imf-bf16"},
    bfloat16_row};

/// The largest library has 3 MB.
constexpr std::size_t max_device_library_size = std::size_t{64} << 20;

LibraryMask bit_of_row(const LibraryRow& row) {
  return LibraryMask{1} << (&row - library_rows);
}

std::string file_of_library(std::string_view name) {
  return concat("libsycl-", name, ".spv");
}

/// Returns the name of the file that the runtime links for a row, or "" if it links none.
std::string_view name_linked_for(const LibraryRow& row, const DpcppRuntime& runtime,
                                 const Destination& destination,
                                 const os::Environment& environment) {
  const bool may_be_native =
      os::value_of(environment, "SYCL_DEVICELIB_INHIBIT_NATIVE").value_or("").find(row.extension) ==
      std::string::npos;
  if (row.name == bfloat16_row.name) {
    return may_be_native && sees_native_bfloat16(runtime, destination) ? native_bfloat16_name
                                                                       : row.name;
  }
  if (row.name == assert_row.name) {
    return may_be_native && destination.device.is_intel_cpu_runtime ? "" : row.name;
  }
  return row.name.ends_with("-fp64") && !destination.device.has_fp64 ? "" : row.name;
}

} // namespace

bool sees_native_bfloat16(const DpcppRuntime& runtime, const Destination& destination) {
  if (destination.api == Api::OpenCl || !runtime.release ||
      *runtime.release >= DpcppRelease{2025, 2}) {
    return destination.device.has_native_bfloat16;
  }
  if (const std::uint32_t id = destination.device.pci_id; id != 0) {
    return (id & 0xff0) == 0xbd0 || (id & 0xfff) == 0x201;
  }
  return destination.target != nullptr && is_pvc(*destination.target);
}

LibraryMask library_mask_of(const PropertySets& properties) {
  const property* mask = find_property(properties, "SYCL/devicelib req mask", "DeviceLibReqMask");
  if (mask == nullptr) {
    return 0;
  }
  const std::vector<std::uint64_t> numbers = numbers_in(*mask, sizeof(LibraryMask));
  if (numbers.size() != 1) {
    reject_property(*mask, "is not one number");
  }
  return static_cast<LibraryMask>(numbers.front());
}

bool takes_device_libraries(std::string_view options, const os::Environment& environment) {
  return !environment.contains("SYCL_DEVICELIB_NO_FALLBACK") &&
         options.find(option_spelling(BuildOption::Esimd)) == std::string_view::npos;
}

std::vector<Image> DeviceLibraries::linked_for(LibraryMask mask, const DpcppRuntime& runtime,
                                               const Destination& destination,
                                               const os::Environment& environment) {
  std::vector<Image> libraries;
  for (const LibraryRow& row : library_rows) {
    const std::string_view name = (mask & bit_of_row(row)) != 0
                                      ? name_linked_for(row, runtime, destination, environment)
                                      : "";
    if (name.empty()) {
      continue;
    }
    const std::optional<Image>& library = read(runtime, name);
    if (!library) {
      throw FormatError(
          concat("its DeviceLibReqMask asks for ", file_of_library(name), " of DPC++'s runtime, ",
                 runtime.folder.empty() ? "and that runtime was not found"
                                        : concat("which cannot be read in ", runtime.folder),
                 ". Put the lib folder of the DPC++ that it will run with on LD_LIBRARY_PATH"));
    }
    libraries.push_back(*library);
  }
  return libraries;
}

LibraryMask DeviceLibraries::bit_of(const Image& library, const DpcppRuntime& runtime) {
  const auto is_in = [&](std::string_view name) {
    const std::optional<Image>& installed = read(runtime, name);
    return installed && installed->digest() == library.digest();
  };
  // Both libraries for bfloat16 have the last bit. Trying them first saves reading the large files.
  if (is_in(bfloat16_row.name) || is_in(native_bfloat16_name)) {
    return bit_of_row(library_rows[std::size(library_rows) - 1]);
  }
  const auto* row = std::ranges::find_if(library_rows, is_in, &LibraryRow::name);
  return row != std::end(library_rows) ? bit_of_row(*row) : 0;
}

LibraryMask DeviceLibraries::mask_for(std::vector<std::string> symbols,
                                      const DpcppRuntime& runtime) {
  LibraryMask mask = 0;
  for (const LibraryRow& row : library_rows) {
    if (const auto library = symbols.empty() ? std::nullopt : read(runtime, row.name)) {
      for (const std::string& symbol : spirv_linkage(library->bytes()).exports) {
        mask |= std::erase(symbols, symbol) > 0 ? bit_of_row(row) : 0;
      }
    }
  }
  return mask;
}

std::optional<Image> DeviceLibraries::bfloat16_library(Bfloat16Library kind,
                                                       const DpcppRuntime& runtime) {
  return read(runtime, kind == Bfloat16Library::Native ? native_bfloat16_name : bfloat16_row.name);
}

const std::optional<Image>& DeviceLibraries::read(const DpcppRuntime& runtime,
                                                  std::string_view name) {
  const auto [place, is_new] =
      by_path_.try_emplace(concat(runtime.folder, '/', file_of_library(name)));
  try {
    if (auto bytes = is_new && !runtime.folder.empty()
                         ? os::read_file(place->first, max_device_library_size)
                         : std::nullopt) {
      check_spirv_lengths(*bytes);
      spirv_linkage(*bytes);
      place->second = Image::owning(ImageFormat::Spirv, std::move(*bytes));
    }
  } catch (const std::runtime_error&) {
    // A search path may lead to anything.
    place->second.reset();
  }
  return place->second;
}

} // namespace syclcache
