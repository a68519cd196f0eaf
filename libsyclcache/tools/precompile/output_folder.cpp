#include "precompile/output_folder.hpp"

#include "config/units.hpp"
#include "os/replacement.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <functional>
#include <system_error>

#include <unistd.h>

namespace syclcache {
namespace {

/// The input's file name, cut to what any file system and shell takes, and the start of the key.
std::string stem_for(const Order& order) {
  constexpr std::size_t max_name_size = 100;
  const std::string& name = order.demand->name;
  std::string stem = name.substr(name.rfind('/') + 1, max_name_size);
  const auto is_plain = [](char next) {
    return (next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z') ||
           (next >= '0' && next <= '9');
  };
  std::replace_if(stem.begin(), stem.end(), std::not_fn(is_plain), '_');
  return concat(stem, '-', order.entry.key.digest().short_hex());
}

/// Empty for a device that DPC++ has no name for.
std::string_view compile_target_of(const Destination& destination) {
  if (destination.target != nullptr) {
    return destination.target->name;
  }
  return destination.device.is_intel_cpu_runtime ? cpu_target_spec : std::string_view();
}

PropertySets properties_of_binary(const Demand& demand) {
  PropertySets sets = demand.properties;
  // What it imported has been linked in.
  std::erase_if(sets, [](const property_set& set) { return set.name == "SYCL/imported symbols"; });

  const std::string requirements = "SYCL/device requirements";
  auto set = std::find_if(sets.begin(), sets.end(),
                          [&](const property_set& other) { return other.name == requirements; });
  std::vector<property>& needs =
      (set != sets.end() ? *set : sets.emplace_back(property_set{requirements})).properties;
  std::erase_if(needs, [](const property& need) { return need.name == "compile_target"; });
  if (const std::string_view target = compile_target_of(*demand.destination); !target.empty()) {
    needs.push_back({"compile_target", std::string(target)});
  }
  return sets;
}

void replace_file(const os::Directory& folder, const std::string& name, std::string_view bytes) {
  os::Replacement replacement(folder, name);
  replacement.file().write_at(bytes, 0);
  replacement.commit();
}

} // namespace

OutputFolder::OutputFolder(std::string path) : path_(std::move(path)) {
  try {
    os::Directory::open_or_create(path_, 0777);
    if (::access(path_.c_str(), W_OK) != 0) {
      os::throw_errno("write to", path_);
    }
  } catch (const std::system_error& error) {
    throw InvalidValue(concat(error.what(), ". Give --output a folder that you can write to."));
  }
}

std::string OutputFolder::write(const Order& order, std::string_view binary) const {
  const Demand& demand = *order.demand;
  if (demand.request.operation == Operation::Compile) {
    return {};
  }
  const std::string_view target = compile_target_of(*demand.destination);
  const os::Directory folder = os::Directory::open_or_create(
      concat(path_, '/', target.empty() ? "native" : target, '/', name_of(demand.destination->api)),
      0777);
  const std::string stem = stem_for(order);
  replace_file(folder, stem + ".prop", write_property_text(properties_of_binary(demand)));
  replace_file(folder, stem + ".bin", binary);
  return folder.path_of(stem + ".bin");
}

} // namespace syclcache
