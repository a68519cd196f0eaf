#include "options/cache_options.hpp"

#include "admin/layouts.hpp"
#include "admin/own_store.hpp"
#include "launch/transfer_program.hpp"
#include "options/common_options.hpp"
#include "output/console.hpp"
#include "output/reports.hpp"
#include "store/trust.hpp"

#include <algorithm>
#include <system_error>

namespace syclcache::cli {
namespace {

using admin::is_same_folder;
using admin::Layout;

Layout parse_layout(std::string_view text) {
  return admin::all_layouts[parse_choice(text, layout_names())];
}

/// Returns the folder that our cache has by default if `root` is $SYCL_CACHE_DIR, or an empty
/// string if it holds no cache.
std::string store_inside(const std::string& root) {
  try {
    const std::string inner = root + "/syclcache";
    return admin::holds_cache(inner, Layout::Syclcache) ? inner : "";
  } catch (const UnusableRoot&) {
    return "";
  }
}

Layout recognise_layout(const std::string& root) {
  std::vector<Layout> found;
  for (const Layout layout : admin::all_layouts) {
    if (admin::holds_cache(root, layout)) {
      found.push_back(layout);
    }
  }
  const Layout first = found.empty() ? Layout::Syclcache : found.front();
  if (found.size() > 1 && first != Layout::Syclcache) {
    throw InvalidValue(concat(root, " holds both DPC++'s cache and the driver's. Choose one with "
                                    "--layout dpcpp or --layout driver."));
  }
  for (const Layout other : found) {
    if (other != first) {
      print_note(concat(root, " also holds ", title_of(other), ": reach it with --layout ",
                        name_of(other), '.'));
    }
  }
  if (const std::string inner = store_inside(root); !inner.empty()) {
    print_note(concat(inner, " is a cache of its own: reach it with --dir."));
  }
  return first;
}

void add_if_present(CacheChoice& choice, const std::string& root, Layout layout) {
  const auto is_this = [&](const auto& catalog) {
    return catalog->layout() == layout && is_same_folder(catalog->root(), root);
  };
  try {
    if ((layout == Layout::Syclcache || admin::holds_cache(root, layout)) &&
        std::ranges::none_of(choice.catalogs, is_this)) {
      choice.catalogs.push_back(admin::open_catalog(root, layout));
    }
  } catch (const std::runtime_error& error) {
    choice.errors.emplace_back(error.what());
  }
}

CacheChoice every_cache(const Invocation& invocation) {
  const std::string& dir = invocation.settings().dir;
  CacheChoice choice{.all = true};
  // With --dir, nothing outside that folder is meant.
  const bool has_dir = invocation.has("--dir");
  for (const Layout layout : admin::all_layouts) {
    add_if_present(
        choice, has_dir ? dir : default_root(layout, invocation.settings(), invocation.environment),
        layout);
  }
  if (const std::string inner = has_dir ? store_inside(dir) : ""; !inner.empty()) {
    add_if_present(choice, inner, Layout::Syclcache);
  }
  admin::drop_repeats(choice.errors);
  return choice;
}

bool is_regular_file(const std::string& path) {
  try {
    const auto status = os::status_of(path);
    return status && status->kind == os::FileKind::Regular;
  } catch (const std::system_error&) {
    // Opening it as a cache will say what is wrong.
    return false;
  }
}

} // namespace

std::vector<std::string> layout_names() {
  std::vector<std::string> names;
  for (const Layout layout : admin::all_layouts) {
    names.emplace_back(name_of(layout));
  }
  return names;
}

void note_other_caches(const Invocation& invocation) {
  const std::string& root = invocation.settings().dir;
  for (const Layout layout : {Layout::Dpcpp, Layout::Driver}) {
    try {
      if (invocation.has("--dir") && !admin::holds_cache(root, Layout::Syclcache) &&
          admin::holds_cache(root, layout)) {
        print_note(concat(root, " holds ", title_of(layout),
                          ", which this verb does not cover. 'syclcache list' shows its entries."));
      }
    } catch (const UnusableRoot&) { // NOLINT(bugprone-empty-catch): the verb itself reports it
    }
  }
}

std::vector<std::string> read_only_roots(const Invocation& invocation) {
  std::vector<std::string> roots;
  if (invocation.has("--dir")) {
    return roots;
  }
  for (const std::string& root : invocation.settings().readonly_dirs) {
    const auto is_this = [&root](const std::string& other) { return is_same_folder(root, other); };
    try {
      if (check_root(root, StoreAccess::ReadOnly) && !is_this(invocation.settings().dir) &&
          std::ranges::none_of(roots, is_this)) {
        admin::open_for_maintenance(root);
        roots.push_back(root);
      }
    } catch (const std::runtime_error& error) {
      print_warning(concat("a read-only store is left out: ", error.what()));
    }
  }
  return roots;
}

void add_read_only_stores(CacheChoice& choice, const Invocation& invocation) {
  if (invocation.parsed(layout_option.name, parse_layout).value_or(Layout::Syclcache) !=
      Layout::Syclcache) {
    return;
  }
  for (const std::string& root : read_only_roots(invocation)) {
    choice.read_only.push_back(admin::open_store(root, StoreAccess::ReadOnly));
  }
}

void check_root_is_vouched_for(const Invocation& invocation) {
  const Settings& settings = invocation.settings();
  const auto is_root = [&](const std::string& other) {
    return is_same_folder(settings.dir, other);
  };
  if (!invocation.has("--dir") && std::ranges::none_of(settings.readonly_dirs, is_root)) {
    check_root(settings.dir, StoreAccess::Writable);
  }
}

CacheChoice chosen_caches(const Invocation& invocation) {
  const auto layout = invocation.parsed(layout_option.name, parse_layout);
  if (invocation.has(all_option.name)) {
    if (layout) {
      throw InvalidValue("--all is for every kind of cache, and --layout for one. Leave one out.");
    }
    return every_cache(invocation);
  }
  const std::string& dir = invocation.settings().dir;
  if (invocation.has("--dir")) {
    return {{admin::open_catalog(dir, layout ? *layout : recognise_layout(dir))}};
  }
  // The configured root is never taken for another program's: `clear` would then empty a cache that
  // merely shares the folder.
  const Layout kind = layout.value_or(Layout::Syclcache);
  return {{admin::open_catalog(default_root(kind, invocation.settings(), invocation.environment),
                               kind)}};
}

std::optional<std::string> named_pack(const Invocation& invocation,
                                      std::span<const std::string> operands) {
  if (operands.size() > 1) {
    throw InvalidValue(concat("the argument '", operands[1], "' is not expected. Name one pack."));
  }
  if (!operands.empty()) {
    return operands.front();
  }
  const std::string& dir = invocation.settings().dir;
  return invocation.has("--dir") && is_regular_file(dir) ? std::optional(dir) : std::nullopt;
}

CacheChoice caches_to_show(const Invocation& invocation, std::span<const std::string> operands) {
  CacheChoice choice = chosen_caches_or_pack(invocation, operands);
  if (operands.empty()) {
    add_read_only_stores(choice, invocation);
  }
  return choice;
}

CacheChoice chosen_caches_or_pack(const Invocation& invocation,
                                  std::span<const std::string> operands) {
  const auto pack = named_pack(invocation, operands);
  if (!pack) {
    return chosen_caches(invocation);
  }
  if (invocation.has(all_option.name) || invocation.has(layout_option.name)) {
    throw InvalidValue(concat("--all and --layout are for caches, and '", *pack,
                              "' is taken for a pack. Name a cache's folder with --dir."));
  }
  return {{pack_catalog(*pack)}};
}

} // namespace syclcache::cli
