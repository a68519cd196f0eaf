#include "admin/binary_target.hpp"

#include "intel/targets.hpp"
#include "key/key.hpp"
#include "os/text.hpp"

namespace syclcache::admin {

void add_target_fields(Fields& fields, ZebinTarget built_for) {
  std::vector<std::string> names;
  if (built_for.ip_version != 0) {
    const Target* target = target_of_device(built_for.ip_version, 0);
    const std::string dotted = dotted_ip_version(built_for.ip_version);
    names.push_back(target != nullptr ? std::string(target->name) : dotted);
    fields.push_back({std::string(key_field::device_architecture), dotted});
  } else {
    for (const Target* target : targets_of_family(built_for.product_family)) {
      names.emplace_back(target->name);
    }
  }
  if (!names.empty()) {
    fields.push_back({std::string(key_field::target), join(names, ",")});
  }
}

} // namespace syclcache::admin
