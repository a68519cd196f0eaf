#include "cache/present_device.hpp"

#include "os/bytes.hpp"
#include "os/library.hpp"

#include <type_traits>

// In an encoded device list, members follow each other without names. A string or a list starts
// with its length.
namespace syclcache {
namespace {

template <class T>
concept IsPlainValue = std::is_trivially_copyable_v<T>;

/// Lists the members once, for both encoding and decoding.
template <class Transfer>
void transfer_members(Transfer& transfer, PresentDevice& device) {
  auto& [identity, why_uncacheable, files_modified, running_driver, driver_has_cache,
         dpcpp_has_cache, quirks, unit] = device.profile;
  auto& [api, vendor, name, id, architecture, features, driver_version, driver_library, compiler,
         files, settings, target] = identity;
  transfer(device.index, why_uncacheable, api, vendor, name, id, architecture, features,
           driver_version, driver_library, compiler, settings, target);
  transfer(files.for_all, files.for_source, files.for_spirv, files_modified);
  std::string quirks_name(quirks->name);
  transfer(quirks_name, unit, device.driver_path, device.loader_path);
  quirks = &quirks_named(quirks_name);

  DeviceCapabilities& can = device.capabilities;
  transfer(can.name, can.is_cpu, can.is_gpu, can.ip_version, can.pci_id, can.is_intel_cpu_runtime,
           can.builds_source, can.builds_spirv, can.has_fp16, can.has_fp64, can.has_atomic64,
           can.has_images, can.has_matrix_units, can.has_native_bfloat16, can.sub_group_sizes,
           can.max_work_group_size, can.max_work_item_sizes, can.memory_size);
}

template <class Transfer>
void transfer_members(Transfer& transfer, Field& field) {
  transfer(field.name, field.value);
}

class DeviceListWriter {
public:
  template <class... Values>
  void operator()(Values&... values) {
    (put(values), ...);
  }

  std::string encoded;

private:
  template <class Value>
  void put(Value& value) {
    if constexpr (IsPlainValue<Value>) {
      encoded += bytes_of(value);
    } else if constexpr (requires { value.size(); }) {
      encoded += bytes_of(value.size());
      for (auto& item : value) {
        put(item);
      }
    } else {
      transfer_members(*this, value);
    }
  }
};

class DeviceListReader {
public:
  explicit DeviceListReader(std::string_view encoded) : reader_(encoded) {}

  template <class... Values>
  void operator()(Values&... values) {
    (get(values), ...);
  }

private:
  template <class Value>
  void get(Value& value) {
    if constexpr (IsPlainValue<Value>) {
      value = reader_.read<Value>();
    } else if constexpr (requires { value.size(); }) {
      for (auto left = reader_.read<std::size_t>(); left > 0; --left) {
        value.push_back({});
        get(value.back());
      }
    } else {
      transfer_members(*this, value);
    }
  }

  ByteReader reader_;
};

} // namespace

PresentDevice describe_own_device(const DeviceProfile& profile, DeviceCapabilities capabilities) {
  return {.profile = profile,
          .capabilities = std::move(capabilities),
          .driver_path = profile.driver ? profile.driver->library() : "",
          .loader_path =
              os::library_named(loader_names[profile.identity.api]).value_or(os::Library{}).path};
}

Digest kind_of(const DeviceIdentity& device) {
  return make_key(BuildRequest{}, device).digest();
}

std::string encode_devices(DeviceList device_list) {
  DeviceListWriter writer;
  writer(device_list.devices, device_list.problems);
  return std::move(writer.encoded);
}

DeviceList decode_devices(std::string_view encoded) {
  DeviceList device_list;
  DeviceListReader reader(encoded);
  reader(device_list.devices, device_list.problems);
  return device_list;
}

std::string encode_device(PresentDevice device) {
  DeviceListWriter writer;
  writer(device);
  return std::move(writer.encoded);
}

PresentDevice decode_device(std::string_view encoded) {
  PresentDevice device;
  DeviceListReader reader(encoded);
  reader(device);
  return device;
}

} // namespace syclcache
