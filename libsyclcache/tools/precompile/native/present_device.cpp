#include "precompile/native/present_device.hpp"

#include "os/bytes.hpp"

#include <algorithm>
#include <type_traits>

// Members follow each other without names. A string or a list starts with its length.
namespace syclcache {
namespace {

template <class T>
concept IsPlainValue = std::is_trivially_copyable_v<T>;

/// The one list of members, for both directions.
template <class Transfer>
void transfer_members(Transfer& transfer, PresentDevice& device) {
  auto& [identity, why_uncacheable, files_modified, running_driver, driver_has_cache,
         dpcpp_has_cache] = device.profile;
  auto& [api, vendor, name, id, architecture, features, driver_version, driver_library, compiler,
         files, settings, target] = identity;
  transfer(device.index, why_uncacheable, api, vendor, name, id, architecture, features,
           driver_version, driver_library, compiler, settings, target);
  transfer(files.for_all, files.for_source, files.for_spirv, files_modified);

  DeviceCapabilities& can = device.capabilities;
  transfer(can.name, can.is_cpu, can.is_gpu, can.ip_version, can.pci_id, can.is_intel_cpu_runtime,
           can.builds_source, can.builds_spirv, can.has_fp16, can.has_fp64, can.has_atomic64,
           can.has_images, can.has_matrix_units, can.has_native_bfloat16, can.sub_group_sizes,
           can.max_work_group_size, can.max_work_item_sizes);
}

template <class Transfer>
void transfer_members(Transfer& transfer, Field& field) {
  transfer(field.name, field.value);
}

class SurveyWriter {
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

class SurveyReader {
public:
  explicit SurveyReader(std::string_view encoded) : reader_(encoded) {}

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

std::string encode_survey(DeviceSurvey survey) {
  SurveyWriter writer;
  writer(survey.devices, survey.problems);
  return std::move(writer.encoded);
}

DeviceSurvey decode_survey(std::string_view encoded) {
  DeviceSurvey survey;
  SurveyReader reader(encoded);
  reader(survey.devices, survey.problems);
  return survey;
}

std::vector<Destination> destinations_of(std::span<const PresentDevice> devices) {
  std::vector<Destination> destinations;
  for (auto device = devices.begin(); device != devices.end(); ++device) {
    const auto is_equal = [&](const PresentDevice& other) {
      return other.profile.identity == device->profile.identity &&
             other.capabilities.name == device->capabilities.name;
    };
    if (std::none_of(devices.begin(), device, is_equal)) {
      destinations.push_back(
          {device->api(), device->target(), device->capabilities, device->index});
    }
  }
  return destinations;
}

} // namespace syclcache
