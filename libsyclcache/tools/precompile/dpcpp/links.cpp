#include "precompile/dpcpp/links.hpp"

#include "os/text.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace syclcache {
namespace {

/// Far more than real links have. Without a bound, images that all need each other would take
/// quadratic time and memory.
constexpr std::size_t max_linked_images = 64;

} // namespace

const DependencyFinder::Provider& DependencyFinder::provider_of(std::string_view symbol) {
  if (const auto known = providers_.find(symbol); known != providers_.end()) {
    return known->second;
  }
  Provider provider;
  for (const std::size_t position : catalogue_.exporters_of(symbol)) {
    if (!uses_[position].is_linkable) {
      continue;
    }
    // Every file that uses bfloat16 has its own copy of the library, and any of them will do.
    if (!provider.first) {
      provider.first = position;
    } else if (catalogue_.code(position).digest() != catalogue_.code(*provider.first).digest()) {
      provider.rival = position;
      break;
    }
  }
  return providers_[symbol] = provider;
}

Dependencies DependencyFinder::find(std::size_t main) {
  Dependencies result;
  std::vector<std::size_t> linked = {main};
  const auto add = [&](std::size_t position) {
    if (uses_[position].is_linkable &&
        std::find(linked.begin(), linked.end(), position) == linked.end()) {
      linked.push_back(position);
    }
    return linked.size() <= max_linked_images;
  };
  const auto too_many = [] {
    return Dependencies{.obstacle =
                            concat("it is linked with more than ", max_linked_images, " images")};
  };
  const auto name_at = [this](std::size_t position) { return catalogue_[position].found->name; };

  // DPC++ follows the two kinds of need separately, each from the main image. The list grows as it
  // is walked.
  std::set<std::string_view> sets;
  for (std::size_t next = 0; next < linked.size();) {
    for (const std::string& set : catalogue_[linked[next++]].virtual_sets) {
      const Catalogue::Positions members = catalogue_.members_of(set);
      if (sets.insert(set).second && !std::all_of(members.begin(), members.end(), add)) {
        return too_many();
      }
    }
  }
  const std::vector<std::size_t> by_virtual_functions = std::exchange(linked, {main});
  for (std::size_t next = 0; next < linked.size();) {
    for (const std::string_view symbol : catalogue_[linked[next++]].imports) {
      const Provider& provider = provider_of(symbol);
      if (!provider.first) {
        return {.obstacle = concat("it needs ", symbol,
                                   ", which no SPIR-V image for this device exports. Give a "
                                   "folder that holds both it and the library that has it")};
      }
      if (provider.rival) {
        result.ambiguity = concat("both ", name_at(*provider.first), " and ",
                                  name_at(*provider.rival), " export ", symbol);
      }
      if (!add(*provider.first)) {
        return too_many();
      }
    }
  }
  if (!std::all_of(by_virtual_functions.begin(), by_virtual_functions.end(), add)) {
    return too_many();
  }
  result.images.assign(linked.begin() + 1, linked.end());
  std::sort(result.images.begin(), result.images.end());
  return result;
}

} // namespace syclcache
