#include "precompile/recorded/header_stage.hpp"

#include "key/headers.hpp"
#include "key/include_options.hpp"
#include "os/text.hpp"

#include <filesystem>

namespace syclcache {
namespace {

/// Room for names that climb with "../".
constexpr std::string_view nesting = "/1/2/3/4/5/6/7/8";

/// Whether a relative path stays, at every step, below where it starts.
bool stays_inside(std::string_view path) {
  int depth = 0;
  for (const std::string& step : split(path, "/")) {
    depth += step == ".." ? -1 : static_cast<int>(step != ".");
    if (depth < 1) {
      return false;
    }
  }
  return true;
}

/// Gives each include folder a place of its own, by a path from the working folder. The last comes
/// first, since "$I1" is the start of "$I10".
std::string relocated_options(const BuildRequest& request) {
  std::string options = *request.keyed_options;
  for (std::size_t index = parse_include_options(request.options).folders.size(); index-- > 0;) {
    const std::string label = folder_label(index);
    if (const std::size_t place = options.find(label); place != std::string::npos) {
      options.replace(place, label.size(), concat("syclcache-include-", index, nesting));
    }
  }
  return options;
}

/// From the working folder; nothing for a header that lies at a fixed place.
std::optional<std::string> place_of(const std::string& label,
                                    std::span<const std::string> folders) {
  if (label.starts_with("./")) {
    return label;
  }
  for (std::size_t index = 0; index < folders.size(); ++index) {
    const std::string prefix = folder_label(index) + '/';
    if (label.starts_with(prefix) && !folders[index].starts_with('/')) {
      return concat(folders[index], '/', label.substr(prefix.size()));
    }
  }
  return std::nullopt;
}

} // namespace

void stage_headers(BuildRequest& request, const Workspace& workspace,
                   const std::string& folder_name) {
  const std::string inside = concat(folder_name, nesting, '/');
  request.working_folder = concat(workspace.path(), '/', inside);
  std::filesystem::create_directories(request.working_folder);
  // There are keyed options exactly if the folders' paths cannot get into the code.
  if (request.keyed_options) {
    request.options = relocated_options(request);
  }
  const std::vector<std::string> folders = parse_include_options(request.options).folders;
  for (const Header& header : request.headers) {
    const auto place = place_of(header.name, folders);
    if (!place || !stays_inside(inside + *place)) {
      continue;
    }
    const std::filesystem::path path = request.working_folder + *place;
    std::filesystem::create_directories(path.parent_path());
    if (!std::filesystem::exists(path)) {
      workspace.write(inside + *place, header.text.bytes());
    }
  }
  if (!headers_are_unchanged(request)) {
    throw Untrackable("it includes a file by a path that can get into the code or that is the "
                      "system's, and that file has changed");
  }
}

} // namespace syclcache
