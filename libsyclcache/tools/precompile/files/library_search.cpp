#include "precompile/files/library_search.hpp"

#include "os/text.hpp"
#include "precompile/files/limits.hpp"
#include "precompile/files/paths.hpp"

#include <array>
#include <cctype>
#include <climits>
#include <cstdlib>
#include <set>
#include <system_error>

namespace syclcache {
namespace {

/// $LIB and the default folders are compiled into the loader. These are Debian's, Fedora's and
/// Arch's, and a system has its x86-64 libraries under the first of them that it has at all.
constexpr std::array<std::string_view, 3> lib_spellings = {"lib/x86_64-linux-gnu", "lib64", "lib"};

/// The loader passes over what it may not look at.
std::optional<os::FileStatus> status_if_visible(const std::string& path) {
  try {
    return os::status_of(path);
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

std::string_view system_lib_spelling() {
  for (const std::string_view spelling : lib_spellings) {
    if (status_if_visible(concat("/usr/", spelling, "/libc.so.6")) ||
        status_if_visible(concat('/', spelling, "/libc.so.6"))) {
      return spelling;
    }
  }
  return lib_spellings.back();
}

/// Takes NAME or {NAME} off the front of the text, if it is there.
bool take_token(std::string_view& text, std::string_view name) {
  if (text.starts_with(concat('{', name, '}'))) {
    text.remove_prefix(name.size() + 2);
    return true;
  }
  const char next = text.size() > name.size() ? text[name.size()] : '/';
  if (!text.starts_with(name) || next == '_' ||
      std::isalnum(static_cast<unsigned char>(next)) != 0) {
    return false;
  }
  text.remove_prefix(name.size());
  return true;
}

std::string expand_tokens(std::string_view text, std::string_view origin) {
  static const std::string_view lib = system_lib_spelling();
  std::string path;
  // What is longer names no file, whatever follows.
  while (!text.empty() && path.size() <= PATH_MAX) {
    const char letter = text.front();
    text.remove_prefix(1);
    if (letter == '$' && take_token(text, "ORIGIN")) {
      path += origin;
    } else if (letter == '$' && take_token(text, "LIB")) {
      path += lib;
    } else if (letter == '$' && take_token(text, "PLATFORM")) {
      path += "x86_64";
    } else {
      path += letter;
    }
  }
  return path;
}

/// Those that exist, each once. An empty item stands for the working folder.
std::vector<std::string> folders_in(std::string_view list, std::string_view separators,
                                    std::string_view origin) {
  std::vector<std::string> folders;
  std::set<FileNumber> seen;
  for (std::size_t start = 0; !list.empty() && start <= list.size();) {
    const std::size_t end = std::min(list.find_first_of(separators, start), list.size());
    std::string folder =
        start == end ? "." : expand_tokens(list.substr(start, end - start), origin);
    const auto status = status_if_visible(folder);
    if (status && status->kind == os::FileKind::Directory &&
        seen.insert(number_of(*status)).second) {
      folders.push_back(std::move(folder));
    }
    start = end + 1;
  }
  return folders;
}

LibrarySearch::Scope own_scope(const LibraryNeeds& needs, std::string origin) {
  LibrarySearch::Scope scope{.origin = std::move(origin),
                             .uses_default_folders = needs.uses_default_folders};
  scope.rpath = folders_in(needs.rpath.value_or(""), ":", scope.origin);
  if (needs.runpath) {
    scope.runpath = folders_in(*needs.runpath, ":", scope.origin);
  }
  return scope;
}

/// The kernel tells the loader where a program really is. A library is where it was found.
std::string origin_of_program(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return folder_of(::realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path);
}

LoaderCache read_system_loader_cache() {
  try {
    return parse_loader_cache(
        os::read_file("/etc/ld.so.cache", file_limits::text_size).value_or(""));
  } catch (const std::system_error&) {
    return {};
  }
}

} // namespace

LibrarySearch::LibrarySearch(const ImageFile& program, const os::Environment& environment)
    : program_scope_(own_scope(program.needs, origin_of_program(program.path))),
      library_path_(folders_in(os::value_of(environment, "LD_LIBRARY_PATH").value_or(""), ":;",
                               program_scope_.origin)),
      cache_(read_system_loader_cache()) {}

LibrarySearch::Scope LibrarySearch::scope_of(const ImageFile& library, const Scope& loaded_by) {
  Scope scope = own_scope(library.needs, folder_of(library.path));
  const std::set<std::string> own(scope.rpath.begin(), scope.rpath.end());
  for (const std::string& folder : loaded_by.rpath) {
    if (!own.contains(folder)) {
      scope.rpath.push_back(folder);
    }
  }
  return scope;
}

std::vector<std::string> LibrarySearch::candidates(const std::string& name,
                                                   const Scope& needed_by) const {
  std::vector<std::string> paths;
  const auto offer = [&](const std::string& path) {
    if (const auto status = status_if_visible(path);
        status && status->kind == os::FileKind::Regular) {
      paths.push_back(path);
    }
  };
  const auto offer_in = [&](const std::vector<std::string>& folders) {
    for (const std::string& folder : folders) {
      offer(concat(folder, folder.ends_with('/') ? "" : "/", name));
    }
  };
  if (const std::string path = expand_tokens(name, needed_by.origin);
      path.find('/') != std::string::npos) {
    offer(path);
    return paths;
  }
  if (!needed_by.runpath) {
    offer_in(needed_by.rpath);
  }
  offer_in(library_path_);
  if (needed_by.runpath) {
    offer_in(*needed_by.runpath);
  }
  if (needed_by.uses_default_folders) {
    if (const auto cached = cache_.find(name); cached != cache_.end()) {
      offer(cached->second);
    }
    offer_in({expand_tokens("/$LIB", ""), expand_tokens("/usr/$LIB", ""), "/lib", "/usr/lib"});
  }
  return paths;
}

} // namespace syclcache
