#include "output/reports.hpp"

#include "output/console.hpp"

namespace syclcache::cli {

ExitStatus report_errors(std::span<const std::string> errors) {
  for (const std::string& error : errors) {
    print_error(error);
  }
  return errors.empty() ? ExitStatus::Done : ExitStatus::Failed;
}

std::string_view title_of(admin::Layout layout) {
  return layout == admin::Layout::Dpcpp    ? "DPC++'s cache"
         : layout == admin::Layout::Driver ? "the driver's cache"
                                           : "syclcache's cache";
}

void print_report(const CacheChoice& caches, const CacheReporter& print_one) {
  for (std::size_t index = 0; index < caches.catalogs.size(); ++index) {
    if (caches.all) {
      const admin::Catalog& catalog = *caches.catalogs[index];
      const std::string heading =
          concat(printable(catalog.root()), " (", title_of(catalog.layout()), ')');
      print(concat(index == 0 ? "" : "\n", styled(heading, Style::Heading), '\n'));
    }
    print_one(index);
  }
}

void write_report(JsonWriter& json, const CacheChoice& caches,
                  const std::function<void()>& write_whole, const CacheReporter& write_one) {
  const auto write_cache = [&](std::size_t index) {
    const admin::Catalog& catalog = *caches.catalogs[index];
    json.member("dir", catalog.root()).member("layout", name_of(catalog.layout()));
    write_one(index);
  };
  if (!caches.all) {
    write_cache(0);
    return;
  }
  write_whole();
  json.key("caches").begin_array();
  for (std::size_t index = 0; index < caches.catalogs.size(); ++index) {
    json.begin_object();
    write_cache(index);
    json.end();
  }
  json.end();
}

void print_lines(std::span<const std::string> lines) {
  for (const std::string& line : lines) {
    print(printable(line) + '\n');
  }
}

} // namespace syclcache::cli
