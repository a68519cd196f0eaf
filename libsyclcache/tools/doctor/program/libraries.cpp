#include "doctor/program/libraries.hpp"

#include "hook/names.hpp"
#include "os/directory.hpp"
#include "os/log.hpp"

#include <algorithm>
#include <system_error>

namespace syclcache::doctor {
namespace {

std::string_view stem_of(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.substr(0, name.find('.'));
}

/// Python wheels carry copies with a hash in the name.
bool is_copy_of(std::string_view stem, std::string_view name) {
  return stem.substr(0, stem.find('-')) == name;
}

/// Returns the libraries that the loader would open, as its variables and files name them.
std::vector<std::string> registered_drivers(const os::Environment& variables) {
  std::vector<std::string> drivers =
      split(os::value_of(variables, "OCL_ICD_FILENAMES").value_or(""), ":");
  const std::string place =
      os::value_of(variables, "OCL_ICD_VENDORS").value_or("/etc/OpenCL/vendors");
  try {
    std::vector<std::string> files = {place};
    if (const auto status = os::status_of(place);
        status && status->kind == os::FileKind::Directory) {
      const auto folder = os::Directory::open(place);
      for (const std::string& name : folder ? folder->names() : std::vector<std::string>()) {
        files.push_back(concat(place, '/', name));
      }
    }
    for (const std::string& file : files) {
      if (const auto text = file.ends_with(".icd") ? os::read_file(file, 4096) : std::nullopt) {
        drivers.emplace_back(trim(*text));
      }
    }
  } catch (const std::system_error& error) {
    log::debug("not all registered drivers are known: ", error.what());
  }
  return drivers;
}

} // namespace

bool Libraries::has_any_api() const {
  return !opencl.loaders.empty() || !opencl.drivers.empty() || !level_zero.loaders.empty() ||
         !level_zero.drivers.empty();
}

LibraryNames::LibraryNames(const os::Environment& variables)
    : opencl_drivers_{"libamdocl64", "libigdrcl",       "libigdrcl_legacy1",
                      "libintelocl", "libMesaOpenCL",   "libnvidia-opencl",
                      "libpocl",     "libRusticlOpenCL"} {
  for (const std::string& driver : registered_drivers(variables)) {
    if (!stem_of(driver).empty()) {
      opencl_drivers_.emplace(stem_of(driver));
    }
  }
}

void LibraryNames::add_file(std::string_view path, Libraries& libraries) const {
  const std::string_view stem = stem_of(path);
  if (opencl_hook.is_named_by(path)) {
    libraries.opencl.has_hook = true;
  } else if (level_zero_hook.is_named_by(path)) {
    libraries.has_preload = true;
  } else if (stem == stem_of(level_zero_worker_file)) {
    libraries.level_zero.has_hook = true;
  } else if (is_copy_of(stem, "libOpenCL")) {
    libraries.opencl.loaders.emplace(path);
  } else if (is_copy_of(stem, "libze_loader")) {
    libraries.level_zero.loaders.emplace(path);
  } else if (stem.starts_with("libze_intel_gpu")) {
    libraries.level_zero.drivers.emplace(path);
  } else if (opencl_drivers_.contains(stem)) {
    libraries.opencl.drivers.emplace(path);
  } else if (stem.starts_with("ld-musl-") || path.ends_with("musl/libc.so")) {
    libraries.has_musl = true;
  }
}

void LibraryNames::add_mapped(std::string_view maps, Libraries& libraries) const {
  // A line has the permissions after its first space, and ends with the path of the file, if any.
  while (!maps.empty()) {
    std::string_view line = maps.substr(0, maps.find('\n'));
    maps.remove_prefix(std::min(line.size() + 1, maps.size()));
    if (constexpr std::string_view mark = " (deleted)"; line.ends_with(mark)) {
      line.remove_suffix(mark.size());
    }
    const std::size_t path = line.find('/');
    if (path != std::string_view::npos && line.substr(line.find(' ') + 1).starts_with("r-x")) {
      add_file(line.substr(path), libraries);
    }
  }
}

} // namespace syclcache::doctor
