#include "admin/findings.hpp"

#include "intel/targets.hpp"
#include "key/key.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache::admin {

std::string_view name_of(Layout layout) {
  switch (layout) {
  case Layout::Dpcpp:
    return "dpcpp";
  case Layout::Driver:
    return "driver";
  case Layout::Syclcache:
    break;
  }
  return "syclcache";
}

std::string_view DescribedEntry::field(std::string_view name) const {
  return summary ? value_of(summary->key_fields, name) : std::string_view();
}

std::string_view DescribedEntry::device_or_target() const {
  const std::string_view device = field(key_field::device_name);
  return device.empty() ? field(key_field::target) : device;
}

Pruning& Pruning::operator+=(const Pruning& part) {
  removed += part.removed;
  freed += part.freed;
  remaining += part.remaining;
  remaining_size += part.remaining_size;
  litter += part.litter;
  notes.insert(notes.end(), part.notes.begin(), part.notes.end());
  errors.insert(errors.end(), part.errors.begin(), part.errors.end());
  return *this;
}

void drop_repeats(std::vector<std::string>& messages) {
  std::ranges::sort(messages);
  messages.erase(std::unique(messages.begin(), messages.end()), messages.end());
}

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
