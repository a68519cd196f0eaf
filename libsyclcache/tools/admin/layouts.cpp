#include "admin/layouts.hpp"

#include "admin/dpcpp/tree.hpp"
#include "admin/driver/tree.hpp"
#include "admin/own_store.hpp"
#include "config/units.hpp"
#include "os/text.hpp"
#include "store/size_limit.hpp"
#include "store/trust.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <boost/filesystem/path.hpp>
#include <system_error>

namespace syclcache::admin {
namespace {

/// CacheConvention says how another program finds its cache and limits its size.
struct CacheConvention {
  std::string_view root_variable;
  std::string_view folder;
  std::string_view limit_variable;
};

CacheConvention convention_of(Layout layout) {
  if (layout == Layout::Dpcpp) {
    return {"SYCL_CACHE_DIR", "libsycl_cache", "SYCL_CACHE_MAX_SIZE"};
  }
  return {"NEO_CACHE_DIR", "neo_compiler_cache", "NEO_CACHE_MAX_SIZE"};
}

KnownLimit limit_of_store(Settings settings, const std::string& root) {
  settings.dir = root;
  const SizeLimit limit = limit_in_force(settings);
  const bool is_as_expected =
      limit.size == settings.max_size ||
      (settings.max_size_source == LimitSource::Default && limit.source == LimitSource::Fixed);
  if (is_as_expected) {
    return {limit.size};
  }
  const auto words = [](std::uint64_t size) { return size == 0 ? "none" : format_size(size); };
  return {limit.size,
          concat("The cache's own limit is ", words(limit.size), ", whereas max_size here is ",
                 words(settings.max_size), ". 'syclcache limit SIZE' changes it.")};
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
    root = (boost::filesystem::path(parent->text) / std::string(convention.folder)).string();
  }
  while (root.size() > 1 && root.ends_with('/')) {
    root.pop_back();
  }
  return root;
}

KnownLimit limit_of(const Catalog& catalog, const Settings& settings,
                    const os::Environment& variables) {
  const Layout layout = catalog.layout();
  if (layout == Layout::Syclcache) {
    return limit_of_store(settings, catalog.root());
  }
  const std::string_view variable = convention_of(layout).limit_variable;
  const auto unknown = [](std::string_view why) {
    return KnownLimit{
        0, concat("No size limit was applied, because ", why, ". Give --max-size for one.")};
  };
  const auto text = os::value_of(variables, variable);
  if (!text) {
    return unknown(concat(variable, " is not set here"));
  }
  const auto status = os::status_of(catalog.root());
  if (!status || status->owner != ::geteuid() || is_shared(*status) ||
      (status->permissions & S_IWOTH) != 0 ||
      !is_same_folder(catalog.root(), default_root(layout, settings, variables))) {
    return unknown(concat("your ", variable, " may not be that of this cache's programs"));
  }
  if (layout == Layout::Dpcpp && is_ambiguous_limit_of_dpcpp(*text)) {
    return unknown(concat(variable, " may be meant as megabytes"));
  }
  const auto limit = parse_unsigned(trim(*text));
  if (!limit) {
    throw InvalidValue(concat(variable, ": '", *text,
                              "' is not a number of bytes. Correct it, or give --max-size."));
  }
  return {*limit};
}

bool is_same_folder(const std::string& path, const std::string& other) {
  if (path == other) {
    return true;
  }
  const auto status = os::status_of(path);
  const auto other_status = os::status_of(other);
  return status && other_status && status->device == other_status->device &&
         status->inode == other_status->inode;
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
