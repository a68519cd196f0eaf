#include "output/remarks.hpp"

#include "os/text.hpp"
#include "output/console.hpp"
#include "output/phrases.hpp"

#include <algorithm>

namespace syclcache::cli {

std::string_view place_of(const Destination& destination) {
  return destination.device_index ? destination.device.name : destination.target->name;
}

void print_rest(std::size_t indent, std::string_view things) {
  print(concat(std::string(indent, ' '), "and ", things, ", which --all shows\n"));
}

void Remarks::add(const std::string& name, const Destination* destination,
                  const std::string& remark) {
  Subjects& subjects = remarks_[{remark, destination != nullptr ? place_of(*destination) : ""}];
  if (subjects.seen.insert(name).second) {
    subjects.names.push_back(name);
  }
  if (destination != nullptr && std::ranges::count(subjects.apis, name_of(destination->api)) == 0) {
    subjects.apis.emplace_back(name_of(destination->api));
  }
}

void Remarks::print_lines(std::string_view label, Several several, bool prints_all) const {
  constexpr std::size_t names_in_summary = 3;
  std::vector<const decltype(remarks_)::value_type*> groups;
  std::size_t lines = 0;
  for (const auto& group : remarks_) {
    groups.push_back(&group);
    lines += several == Several::Named ? group.second.names.size() : 1;
  }
  const bool is_summary = !prints_all && lines > max_remarks_in_full;
  if (is_summary) {
    // What concerns no device in particular, such as a missing library, is not to be lost.
    std::ranges::stable_sort(groups, std::greater(), [](const auto* group) {
      return std::pair(group->first.second.empty(), group->second.names.size());
    });
    groups.resize(std::min(groups.size(), listed_in_summary));
  }
  for (const auto* group : groups) {
    const auto& [remark, place] = group->first;
    const std::vector<std::string>& names = group->second.names;
    const std::string what =
        names.size() == 1 ? names[0] : "each of " + counted(names.size(), "image");
    const std::string where =
        place.empty() ? "" : concat(" for ", place, " (", join(group->second.apis, ", "), ')');
    print(concat(label, printable(concat(what, where, ": ", remark)), '\n'));
    if (several == Several::Counted || names.size() == 1) {
      continue;
    }
    const std::size_t shown = is_summary ? std::min(names.size(), names_in_summary) : names.size();
    for (const std::string& name : std::span(names).first(shown)) {
      print(concat(std::string(label.size() + 2, ' '), printable(name), '\n'));
    }
    if (shown < names.size()) {
      print_rest(label.size() + 2, concat(names.size() - shown, " more"));
    }
  }
  if (groups.size() < remarks_.size()) {
    print_rest(label.size(), counted(remarks_.size() - groups.size(), "more reason"));
  }
}

} // namespace syclcache::cli
