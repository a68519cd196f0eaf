#pragma once

#include "key/digest.hpp"
#include "key/fields.hpp"
#include "key/request.hpp"

#include <span>
#include <string>
#include <string_view>

namespace syclcache {

/// Everything that decides a build's result. The digest names the entry; the entry repeats the
/// fields, and a hit compares them.
class Key {
public:
  explicit Key(std::string encoded_fields)
      : encoded_(std::move(encoded_fields)), digest_(Digest::of(encoded_)) {}

  const std::string& encoded() const { return encoded_; }
  const Digest& digest() const { return digest_; }

private:
  std::string encoded_;
  Digest digest_;
};

enum class Api { OpenCl, LevelZero };

/// "opencl" or "level_zero".
std::string_view name_of(Api api);

/// The names of the fields that tools look for. All values in a key are text.
namespace key_field {
inline constexpr std::string_view api = "api";
inline constexpr std::string_view operation = "operation";
inline constexpr std::string_view image = "image";
inline constexpr std::string_view options = "options";
inline constexpr std::string_view constant_prefix = "constant.";
inline constexpr std::string_view header_prefix = "header.";
/// Followed by a number, a dot, and one of the above: "input.0.image".
inline constexpr std::string_view input_prefix = "input.";
/// Every field that describes the hardware starts so.
inline constexpr std::string_view device_prefix = "device.";
inline constexpr std::string_view device_name = "device.name";
inline constexpr std::string_view device_id = "device.id";
inline constexpr std::string_view device_architecture = "device.architecture";
inline constexpr std::string_view device_features = "device.features";
/// The driver's version or, in a precompiled entry, its build number or "any".
inline constexpr std::string_view driver = "driver";
inline constexpr std::string_view driver_library = "driver.library";
inline constexpr std::string_view compiler = "compiler";
/// See CompilerFileIds.
inline constexpr std::string_view compiler_files = "compiler.files";
/// Keys of source have it. It keeps entries from being served whose keys had fewer headers.
inline constexpr std::string_view revision = "revision";
/// Only entries that must serve no other program have it.
inline constexpr std::string_view program = "program";
/// Only precompiled entries have it.
inline constexpr std::string_view target = "target";
inline constexpr std::string_view setting_prefix = "setting.";
/// Those of a caller's own compiler.
inline constexpr std::string_view custom_prefix = "field.";
} // namespace key_field

inline constexpr std::string_view any_driver = "any";

/// The files that a compiler consists of: see intel/compiler_files.hpp. Each list is "NAME=ID,
/// ...".
struct CompilerFileIds {
  std::string for_all;
  std::string for_source;
  std::string for_spirv;

  /// The list of those that take part in the request's build.
  std::string for_request(const BuildRequest& request) const;

  bool operator==(const CompilerFileIds&) const = default;
};

/// The names of the files that the first list has, and the second lacks or has with another id.
std::vector<std::string> replaced_files(std::string_view was, std::string_view now);

/// A kind of device with its driver: what a backend finds out. Equal GPUs have equal identities.
struct DeviceIdentity {
  Api api = Api::OpenCl;
  std::string vendor;
  std::string name;
  /// The PCI device id, where there is one.
  std::string id;
  /// An Intel GPU's IP version, or whatever else the driver says of the hardware's generation.
  std::string architecture;
  /// A processor's feature flags, and a digest of what the driver offers on the device.
  std::string features;
  std::string driver_version;
  /// The ids of the driver's library and, if it is a library apart, of the compiler.
  std::string driver_library;
  /// Beside the current GPU driver a process may have the legacy one, with an IGC of its own.
  /// Nothing tells which is whose, so this lists all: see lists_compiler().
  std::string compiler;
  CompilerFileIds files;
  /// The settings that change code, by name: see intel/code_settings.hpp.
  Fields settings;

  /// For finding precompiled entries, and not in the device's own key: the `intel_gpu_*` name, or
  /// nothing for other devices.
  std::string target;

  bool operator==(const DeviceIdentity&) const = default;
};

/// What stands for the device in a build that is made without one.
struct TargetIdentity {
  Api api = Api::OpenCl;
  /// The canonical `intel_gpu_*` name.
  std::string target;
  /// See driver_build_number(); or any_driver.
  std::string driver_build;
  Fields settings;
};

inline constexpr std::string_view compiler_separator = "+";

/// Whether DeviceIdentity::compiler has this build id.
bool lists_compiler(std::string_view compilers, std::string_view build_id);

/// The third number of a driver's or ocloc's version: "39122" for "26.27.039122", and for a hotfix
/// "26.27.39122.4". It is all that OpenCL, Level Zero and ocloc have in common. Empty if there is
/// none.
std::string driver_build_number(std::string_view version);

Key make_key(const BuildRequest& request, const DeviceIdentity& device);
Key make_key(const BuildRequest& request, const TargetIdentity& target);

/// For a caller's own compiler, from its names and values. Its `api` is "custom".
Key make_custom_key(std::span<const std::pair<std::string_view, std::string_view>> fields);

} // namespace syclcache
