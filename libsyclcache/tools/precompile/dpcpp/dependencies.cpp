#include "precompile/dpcpp/dependencies.hpp"

#include "os/text.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace syclcache {
namespace {

/// Real links have far fewer images, or SYCLBIN files. Without a bound, those that all need each
/// other would take quadratic time and memory.
constexpr std::size_t max_linked_images = 64;

Dependencies too_many(std::string_view what) {
  return {.obstacle = concat("it is linked with more than ", max_linked_images, ' ', what)};
}

} // namespace

const DependencyFinder::Provider& DependencyFinder::provider_of(std::string_view symbol,
                                                                bool is_in_bundle) {
  auto& providers = is_in_bundle ? bundle_providers_ : providers_;
  if (const auto known = providers.find(symbol); known != providers.end()) {
    return known->second;
  }
  Provider provider;
  for (const std::size_t position : index_.exporters_of(symbol)) {
    if (!uses_[position].is_linkable || index_[position].bundle_state.has_value() != is_in_bundle) {
      continue;
    }
    // Every file that uses bfloat16 has its own copy of the library, and any of them will do.
    if (!provider.first) {
      provider.first = position;
    } else if (index_.code(position).digest() != index_.code(*provider.first).digest()) {
      provider.duplicate = position;
      break;
    }
  }
  return providers[symbol] = provider;
}

std::optional<std::size_t> DependencyFinder::resolve(std::string_view symbol, std::size_t importer,
                                                     Dependencies& result) {
  const bool is_in_bundle = index_[importer].bundle_state.has_value();
  const Provider& provider = provider_of(symbol, is_in_bundle);
  if (!provider.first) {
    result.obstacle =
        concat("it needs ", symbol, ", which no SPIR-V image for this device exports. ",
               is_in_bundle ? "Name the SYCLBIN file that has it too"
                            : "Give a folder that holds both it and the library that "
                              "has it");
  } else if (provider.duplicate) {
    result.ambiguity = concat("both ", index_[*provider.first].found->name, " and ",
                              index_[*provider.duplicate].found->name, " export ", symbol);
  }
  return provider.first;
}

Dependencies DependencyFinder::find(std::size_t main) {
  Dependencies result;
  std::vector<std::size_t> linked = {main};
  const auto add = [&](std::size_t position) {
    if (uses_[position].is_linkable && !index_[position].bundle_state &&
        std::find(linked.begin(), linked.end(), position) == linked.end()) {
      linked.push_back(position);
    }
    return linked.size() <= max_linked_images;
  };

  // DPC++ follows the two kinds of need separately, each from the main image. The list grows as it
  // is walked.
  std::set<std::string_view> sets;
  for (std::size_t next = 0; next < linked.size();) {
    for (const std::string& set : index_[linked[next++]].virtual_sets) {
      const ImageIndex::Positions members = index_.members_of(set);
      if (sets.insert(set).second && !std::all_of(members.begin(), members.end(), add)) {
        return too_many("images");
      }
    }
  }
  const std::vector<std::size_t> by_virtual_functions = std::exchange(linked, {main});
  for (std::size_t next = 0; next < linked.size();) {
    for (const std::string_view symbol : index_[linked[next++]].imports) {
      const auto provider = resolve(symbol, main, result);
      if (!provider) {
        return result;
      }
      if (!add(*provider)) {
        return too_many("images");
      }
    }
  }
  if (!std::all_of(by_virtual_functions.begin(), by_virtual_functions.end(), add)) {
    return too_many("images");
  }
  result.images.assign(linked.begin() + 1, linked.end());
  std::sort(result.images.begin(), result.images.end());
  return result;
}

Dependencies DependencyFinder::find_in_bundles(std::size_t main) {
  Dependencies result;
  std::vector<std::size_t> linked;
  std::set<std::string_view> files;
  std::set<std::string_view> exported;
  const auto add_file_of = [&](std::size_t member) {
    const std::string& file = index_[member].found->file;
    for (const std::size_t position :
         files.insert(file).second ? index_.images_of(file) : ImageIndex::Positions()) {
      if (const IndexedImage& entry = index_[position];
          uses_[position].is_linkable && !entry.has_constants) {
        linked.push_back(position);
        exported.insert(entry.found->entries.begin(), entry.found->entries.end());
      }
    }
    return files.size() <= max_linked_images;
  };
  add_file_of(main);
  for (std::size_t next = 0; next < linked.size();) {
    for (const std::string_view symbol : index_[linked[next++]].imports) {
      const auto provider = exported.contains(symbol) ? main : resolve(symbol, main, result);
      if (!provider) {
        return result;
      }
      if (!add_file_of(*provider)) {
        return too_many("files");
      }
    }
  }
  std::erase(linked, main);
  std::ranges::sort(linked);
  result.images = std::move(linked);
  return result;
}

} // namespace syclcache
