#pragma once

#include "key/api.hpp"
#include "key/digest.hpp"
#include "key/fields.hpp"
#include "key/request.hpp"

#include <span>
#include <string>
#include <string_view>

// Makes the key of a cache entry from a build request and the identity of the device or target.
namespace syclcache {

/// A list of fields that holds everything that decides a build's result. Its digest names the
/// entry. The entry repeats the fields, and a hit compares them.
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

/// The names of the fields that tools look for. All values in a key are text.
namespace key_field {
inline constexpr std::string_view api = "api";
inline constexpr std::string_view operation = "operation";
inline constexpr std::string_view image = "image";
/// Only the key of a part has this field, and its `image` names the whole image.
inline constexpr std::string_view part = "part";
inline constexpr std::string_view options = "options";
inline constexpr std::string_view constant_prefix = "constant.";
inline constexpr std::string_view header_prefix = "header.";
/// Starts the fields of a link's inputs. A number, a dot and one of the names above follow it, as
/// in "input.0.image".
inline constexpr std::string_view input_prefix = "input.";
/// Starts every field that describes the hardware.
inline constexpr std::string_view device_prefix = "device.";
inline constexpr std::string_view device_name = "device.name";
inline constexpr std::string_view device_id = "device.id";
inline constexpr std::string_view device_architecture = "device.architecture";
inline constexpr std::string_view device_features = "device.features";
/// The driver's version or, in a precompiled entry, its build number or "any".
inline constexpr std::string_view driver = "driver";
inline constexpr std::string_view driver_library = "driver.library";
inline constexpr std::string_view compiler = "compiler";
/// The result of CompilerFileIds::for_request().
inline constexpr std::string_view compiler_files = "compiler.files";
/// Only keys of source have this field. It keeps out entries whose keys tracked fewer headers.
inline constexpr std::string_view revision = "revision";
/// Only entries that must serve no other program have this field.
inline constexpr std::string_view program = "program";
/// Only precompiled entries have this field.
inline constexpr std::string_view target = "target";
inline constexpr std::string_view setting_prefix = "setting.";
/// Starts the fields that a caller gives to make_custom_key().
inline constexpr std::string_view custom_prefix = "field.";
} // namespace key_field

/// The `driver` of a precompiled entry that is not tied to one driver build.
inline constexpr std::string_view any_driver = "any";

/// The `part` of an entry that holds no code. It only says that the image must not be cut again.
inline constexpr std::string_view no_part = "none";

/// Identifies the files that a compiler consists of (see intel/compiler_files.hpp), grouped by the
/// builds in which they take part. Each list has the form "NAME=ID, NAME=ID".
struct CompilerFileIds {
  std::string for_all;
  std::string for_source;
  std::string for_spirv;

  /// Returns the list of the files that take part in the request's build.
  std::string for_request(const BuildRequest& request) const;

  bool operator==(const CompilerFileIds&) const = default;
};

/// Returns the names of the files in the list `was` that the list `now` lacks or has with another
/// id.
std::vector<std::string> replaced_files(std::string_view was, std::string_view now);

/// Identifies a kind of device together with its driver, as a backend reports them. Equal GPUs have
/// equal identities.
struct DeviceIdentity {
  Api api = Api::OpenCl;
  std::string vendor;
  std::string name;
  /// The PCI device id, where there is one.
  std::string id;
  /// The hardware's generation as the driver gives it, such as an Intel GPU's IP version "12.60.7".
  std::string architecture;
  /// A processor's feature flags, and a digest of what the driver offers on the device.
  std::string features;
  std::string driver_version;
  /// The id of the driver's library: see id_of() in intel/compiler_files.hpp.
  std::string driver_library;
  /// The ids of the compiler's library, if that is separate from the driver's. A process may load a
  /// legacy GPU driver, with a compiler of its own, beside the current one. Nothing tells which
  /// compiler belongs to which driver, so this lists all: see lists_compiler().
  std::string compiler;
  CompilerFileIds files;
  /// The settings that change code, by name: see intel/code_settings.hpp.
  Fields settings;

  /// The `intel_gpu_*` name, or empty for other devices. It serves to find precompiled entries, and
  /// is not part of the device's own key.
  std::string target;

  bool operator==(const DeviceIdentity&) const = default;
};

/// Takes the place of the device's identity in a build that is made without a device.
struct TargetIdentity {
  Api api = Api::OpenCl;
  /// The canonical `intel_gpu_*` name.
  std::string target;
  /// The result of driver_build_number() in intel/targets.hpp, or any_driver.
  std::string driver_build;
  Fields settings;
};

/// Separates the ids in DeviceIdentity::compiler.
inline constexpr std::string_view compiler_separator = "+";

/// Returns whether `compilers`, a DeviceIdentity::compiler, holds this build id.
bool lists_compiler(std::string_view compilers, std::string_view build_id);

Key make_key(const BuildRequest& request, const DeviceIdentity& device);
Key make_key(const BuildRequest& request, const TargetIdentity& target);

/// Returns a digest of only those fields of a key that come from the request. It is the same for
/// every device, driver and target. Throws FormatError.
Digest request_digest(std::string_view encoded_key);
/// Returns the same for any key of this request, wherever its files are.
Digest request_digest(const BuildRequest& request);

/// Makes a key for a caller's own compiler from the caller's names and values. Its `api` is
/// "custom".
Key make_custom_key(std::span<const std::pair<std::string_view, std::string_view>> fields);

} // namespace syclcache
