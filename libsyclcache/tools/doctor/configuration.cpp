#include "doctor/checks.hpp"
#include "os/text.hpp"

#include <unistd.h>

namespace syclcache::doctor {
namespace {

Finding finding_of_mode(Mode mode) {
  const auto note = [mode](std::string_view effect) {
    return Finding{"mode", Severity::Note, concat(name_of(mode), ": ", effect),
                   "If that is not meant, 'syclcache config' shows where it is set."};
  };
  switch (mode) {
  case Mode::Off:
    return {"mode", Severity::Problem, "off: nothing is cached",
            "Set SYCLCACHE_MODE=on. 'syclcache config' shows where it is turned off."};
  case Mode::ReadOnly:
    return note("nothing is stored, and no miss is recorded");
  case Mode::Rebuild:
    return note("nothing hits");
  case Mode::RequireHit:
    return note("a miss fails the program's build");
  case Mode::On:
    break;
  }
  return {"mode", Severity::Ok, "on"};
}

} // namespace

void check_configuration(const Configuration& configuration, Findings& findings) {
  std::vector<std::string> present = configuration.files;
  std::erase_if(present, [](const std::string& path) { return ::access(path.c_str(), F_OK) != 0; });
  if (configuration.errors.empty()) {
    findings.push_back(
        {"config", Severity::Ok,
         present.empty() ? "no config file; " + join(configuration.files, " or ") + " would be read"
                         : join(present, ", ")});
  }
  for (const std::string& error : configuration.errors) {
    findings.push_back(finding_from_message("config", Severity::Problem, error,
                                            "Correct or remove it. Until then it is ignored."));
  }
  for (const std::string& warning : configuration.warnings) {
    findings.push_back(finding_from_message("config", Severity::Note, warning, ""));
  }
  findings.push_back(finding_of_mode(configuration.settings.mode));
}

} // namespace syclcache::doctor
