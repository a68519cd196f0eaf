#include "admin/findings.hpp"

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

} // namespace syclcache::admin
