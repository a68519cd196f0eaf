#include "admin/explain/header_words.hpp"

#include "os/text.hpp"

namespace syclcache::admin {
namespace {

/// A header's field, "input.0.header.$I1/a/b.h", taken apart.
struct HeaderField {
  /// "input.0."
  std::string_view input;
  /// "input.0.header.$I1"
  std::string_view folder;
  /// "$I1/a/b.h"
  std::string_view name;
  /// "a/b.h"
  std::string_view included;

  explicit HeaderField(std::string_view field)
      : input(field.substr(0, field.size() - own_name(field).size())),
        folder(field.substr(0, field.find('/'))),
        name(own_name(field).substr(key_field::header_prefix.size())),
        included(name.substr(name.find('/') + 1)) {}
};

/// As the program's options spell it. The working folder is searched anyway, so a header there gets
/// the same path when the options name that folder as well.
std::string header_path(const HeaderField& header, const Miss& miss) {
  std::string_view folder = value_of(miss.include_folders, header.folder);
  if (!folder.empty() && (folder == miss.working_folder || folder == miss.working_folder + '/')) {
    folder = ".";
  }
  std::string path = folder.empty()
                         ? std::string(header.name)
                         : concat(folder, folder.ends_with('/') ? "" : "/", header.included);
  for (const std::string_view noise : {"-s:", "embedded:", "./"}) {
    while (path.starts_with(noise)) {
      path.erase(0, noise.size());
    }
  }
  return path;
}

/// A key lists the files of one name in the order in which their folders are searched.
std::string describe_new_header(const Difference& difference, const Miss& miss) {
  const HeaderField header(difference.field);
  const std::string path = header_path(header, miss);
  bool is_later = false;
  for (const Field& field : miss.key_fields) {
    if (is_later && own_name(field.name).starts_with(key_field::header_prefix)) {
      const HeaderField other(field.name);
      if (other.input == header.input && other.included == header.included &&
          header_path(other, miss) != path) {
        return concat("header ", header_path(other, miss), " is now shadowed by ", path);
      }
    }
    is_later |= field.name == difference.field;
  }
  return concat("header ", path, " is new");
}

} // namespace

std::string describe_header(const Difference& difference, const Miss& miss, const Miss* earlier) {
  if (!difference.was) {
    return describe_new_header(difference, miss);
  }
  const HeaderField header(difference.field);
  const std::string path = header_path(header, miss);
  const bool knows_past = earlier != nullptr && !earlier->working_folder.empty();
  const std::string old_path = knows_past ? header_path(header, *earlier) : path;
  if (!difference.now) {
    return concat("header ", old_path, " is no longer read");
  }
  if (old_path != path) {
    return concat("header ", old_path, " -> ", path, ", which differs");
  }
  if (knows_past && earlier->working_folder != miss.working_folder && !path.starts_with('/') &&
      !header.name.starts_with("embedded:")) {
    return concat("header ", path,
                  " differs, and is reached from another working folder: ", earlier->working_folder,
                  " -> ", miss.working_folder);
  }
  return concat("header ", path, " changed");
}

} // namespace syclcache::admin
