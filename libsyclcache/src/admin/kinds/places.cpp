#include "admin/kinds/places.hpp"

#include "admin/dpcpp/tree.hpp"
#include "admin/driver/tree.hpp"
#include "admin/own/catalog.hpp"
#include "config/units.hpp"
#include "os/text.hpp"
#include "store/trust.hpp"

#include <system_error>

namespace syclcache::admin {
namespace {

/// How another program finds and bounds its cache.
struct CacheConvention {
  std::string_view root_variable;
  std::string_view folder;
  std::string_view limit_variable;
  std::uint64_t default_limit;
};

CacheConvention convention_of(Layout layout) {
  if (layout == Layout::Dpcpp) {
    return {"SYCL_CACHE_DIR", "libsycl_cache", "SYCL_CACHE_MAX_SIZE", 0};
  }
  return {"NEO_CACHE_DIR", "neo_compiler_cache", "NEO_CACHE_MAX_SIZE", std::uint64_t{1} << 30};
}

/// Stands for a cache in a folder that is not one, so that nothing there is touched.
class AbsentCatalog final : public Catalog {
public:
  AbsentCatalog(std::string root, Layout layout) : root_(std::move(root)), layout_(layout) {}

  Layout layout() const override { return layout_; }
  const std::string& root() const override { return root_; }
  std::vector<std::string> scan(const Visitor&) override { return {}; }
  std::optional<DescribedEntry> describe(const StoredEntry&) const override { return {}; }
  Verification verify(bool, const ProgressSink&) override { return {}; }
  Pruning remove(const EntryTest&, bool) override { return {}; }

private:
  std::string root_;
  Layout layout_;
};

} // namespace

std::string default_root(Layout layout, const Settings& settings,
                         const os::Environment& variables) {
  if (layout == Layout::Syclcache) {
    return settings.dir;
  }
  const CacheConvention convention = convention_of(layout);
  std::string root;
  if (const auto chosen = os::value_of(variables, convention.root_variable)) {
    root = os::absolute_path(*chosen);
  } else if (const auto parent = xdg_directory(variables, "XDG_CACHE_HOME", ".cache")) {
    root = concat(parent->text, parent->text.ends_with('/') ? "" : "/", convention.folder);
  }
  while (root.size() > 1 && root.ends_with('/')) {
    root.pop_back();
  }
  return root;
}

std::uint64_t configured_limit(Layout layout, const Settings& settings,
                               const os::Environment& variables) {
  if (layout == Layout::Syclcache) {
    return settings.max_size;
  }
  const CacheConvention convention = convention_of(layout);
  const auto text = os::value_of(variables, convention.limit_variable);
  const auto limit = text ? parse_unsigned(trim(*text)) : convention.default_limit;
  if (!limit) {
    throw InvalidValue(concat(convention.limit_variable, ": '", *text,
                              "' is not a number of bytes. Correct it, or give --max-size."));
  }
  return *limit;
}

bool holds_cache(const std::string& root, Layout layout) {
  try {
    return !root.empty() && (layout == Layout::Syclcache ? is_store(root)
                             : layout == Layout::Dpcpp   ? is_dpcpp_tree(root)
                                                         : is_driver_tree(root));
  } catch (const std::system_error& error) {
    throw UnusableRoot(concat(error.what(), ". Name a directory that you may read, with --dir."));
  }
}

std::unique_ptr<Catalog> open_catalog(const std::string& root, Layout layout) {
  if (layout == Layout::Syclcache) {
    return open_store(root);
  }
  if (root.empty()) {
    throw UnusableRoot("there is no cache, because HOME is not set. Name one with --dir.");
  }
  if (!holds_cache(root, layout)) {
    return std::make_unique<AbsentCatalog>(root, layout);
  }
  return layout == Layout::Dpcpp ? open_dpcpp_tree(root) : open_driver_tree(root);
}

} // namespace syclcache::admin
