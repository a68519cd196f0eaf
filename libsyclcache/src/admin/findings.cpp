#include "admin/findings.hpp"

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
  const std::string_view target = field(key_field::target);
  return target.empty() ? field(key_field::device_name) : target;
}

} // namespace syclcache::admin
