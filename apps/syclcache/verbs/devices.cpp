#include "cli/verb.hpp"
#include "options/precompile_options.hpp"
#include "os/signals.hpp"
#include "output/console.hpp"
#include "output/json_writer.hpp"
#include "output/phrases.hpp"

namespace syclcache::cli {
namespace {

/// Returns "" unless the device is an Intel GPU whose driver reports its IP version.
std::string ip_version_of(const PresentDevice& device) {
  const std::uint32_t version = device.capabilities.ip_version;
  return version != 0 ? dotted_ip_version(version) : "";
}

void print_devices_as_json(const DeviceList& device_list) {
  JsonWriter json;
  json.key("devices").begin_array();
  for (const PresentDevice& device : device_list.devices) {
    const DeviceIdentity& identity = device.profile.identity;
    json.begin_object()
        .member("api", name_of(device.api()))
        .member("name", device.capabilities.name)
        .member_or_null("vendor", identity.vendor)
        .member_or_null("driver", identity.driver_version)
        .member_or_null("ip_version", ip_version_of(device))
        .member_or_null("target", identity.target)
        .member_or_null("why_not_cached", device.why_not_cached())
        .end();
  }
  json.end().member("problems", device_list.problems).finish();
}

void print_devices(const DeviceList& device_list) {
  Table table({{"API"}, {"DEVICE", Alignment::Left, 20}, {"DRIVER"}, {"IP VERSION"}, {"TARGET"}});
  for (const PresentDevice& device : device_list.devices) {
    const DeviceIdentity& identity = device.profile.identity;
    table.add_row({std::string(name_of(device.api())), device.capabilities.name,
                   or_dash(identity.driver_version), or_dash(ip_version_of(device)),
                   or_dash(identity.target)});
  }
  if (device_list.devices.empty()) {
    print("No devices.\n");
  } else {
    table.flush();
  }
  for (const PresentDevice& device : device_list.devices) {
    if (!device.why_not_cached().empty()) {
      print_warning(concat("nothing is stored for ", device.capabilities.name, " (",
                           name_of(device.api()), "): ", device.why_not_cached()));
    }
  }
  for (const std::string& problem : device_list.problems) {
    print_note(problem);
  }
}

ExitStatus devices(const Invocation& invocation) {
  defer_signals_for_cleanup();
  const DeviceList device_list = find_drivers(invocation).find_devices(chosen_apis(invocation));
  (invocation.wants_json() ? print_devices_as_json : print_devices)(device_list);
  return ExitStatus::Done;
}

} // namespace

Verb devices_verb() {
  return {.name = "devices",
          .summary = "List the devices that are present, with their names for --target",
          .options = {api_option, json_option},
          .examples = {"syclcache devices"},
          .action = devices};
}

} // namespace syclcache::cli
