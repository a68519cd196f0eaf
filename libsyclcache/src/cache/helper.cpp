#include "cache/helper.hpp"

#include "cache/reporting.hpp"
#include "config/paths.hpp"
#include "os/library.hpp"
#include "os/process.hpp"
#include "os/text.hpp"

namespace syclcache {

std::string find_helper() {
  // The hooks lie beside the helper, and the linked library one folder above.
  if (const auto library = os::library_holding(reinterpret_cast<const void*>(&find_helper))) {
    for (const char* folder : {"", "syclcache/"}) {
      std::string path =
          concat(library->path.substr(0, library->path.rfind('/') + 1), folder, driver_helper_name);
      // A relative path might lead into the working folder, where the program may be anybody's.
      if (path.starts_with('/') && os::status_of(path)) {
        return path;
      }
    }
  }
  throw std::runtime_error(concat("it takes ", driver_helper_name, ", and that is not installed"));
}

void start_helper(const char* task, const std::string& root, std::string_view message,
                  std::vector<int> descriptors) {
  const std::string helper = find_helper();
  const os::File first = os::create_memory_file("syclcache-task");
  first.write_at(message, 0);
  descriptors.insert(descriptors.begin(), first.descriptor());
  // What is in front of the driver has had its say in the request.
  os::Environment environment = os::current_environment([](std::string_view name) {
    return name != "LD_PRELOAD" && name != "OPENCL_LAYERS" && name != summary_file_variable &&
           name != diagnosis_file_variable;
  });
  // The host may have changed its variables or its working folder since we read the settings.
  environment["SYCLCACHE_DIR"] = escaped_path(root);
  // A program that waits for a build is exiting, and no longer minds a further child.
  os::start_detached({helper, task}, environment, descriptors,
                     std::string_view(task) == helper_task::build);
}

} // namespace syclcache
