#include "precompile/files/program_files.hpp"

#include "config/units.hpp"
#include "os/bytes.hpp"
#include "os/environment.hpp"
#include "os/text.hpp"
#include "precompile/files/found_image.hpp"
#include "precompile/files/image_file.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <climits>
#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include <boost/filesystem/directory.hpp>
#include <boost/filesystem/operations.hpp>

namespace syclcache {
namespace {

namespace fs = boost::filesystem;

/// LibrarySearch looks for a program's libraries where glibc's dynamic loader does.
class LibrarySearch {
public:
  /// A Scope holds the search paths that one loaded file contributes.
  struct Scope {
    /// $ORIGIN stands for this folder.
    std::string origin;
    /// The file's own RPATH comes first, followed by those of the files through which it was
    /// loaded.
    std::vector<std::string> rpath;
    std::optional<std::vector<std::string>> runpath;
    bool uses_default_folders = true;
  };

  LibrarySearch(const ImageFile& program, const os::Environment& environment);

  const Scope& program_scope() const { return program_scope_; }
  static Scope scope_of(const ImageFile& library, const Scope& loaded_by);

  /// Returns the files that the loader would try, in its order. It takes the first that is for
  /// x86-64.
  std::vector<std::string> candidates(const std::string& name, const Scope& needed_by) const;

private:
  Scope program_scope_;
  std::vector<std::string> library_path_;
  LoaderCache cache_;
};

struct LoaderCacheRecord {
  std::uint32_t flags;
  /// Both offsets count from the start of the header.
  std::uint32_t name;
  std::uint32_t path;
  std::uint32_t unused;
  std::uint64_t cpu_features;
};

/// Records can share their text, so one of any length would let a small file fill the
/// memory.
std::string_view path_at(std::string_view cache, std::size_t offset) {
  return c_string_at(ByteReader(cache.substr(0, offset + PATH_MAX)).skip(offset));
}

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

/// Returns the folders of a search path that exist, each once. An empty item stands for the working
/// folder.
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
  boost::system::error_code error;
  const fs::path resolved = fs::canonical(path, error);
  return folder_of(error ? path : resolved.string());
}

LoaderCache read_system_loader_cache() {
  try {
    return parse_loader_cache(
        os::read_file("/etc/ld.so.cache", file_limits::text_size).value_or(""));
  } catch (const std::system_error&) {
    return {};
  }
}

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
      offer((fs::path(folder) / name).string());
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

void omit_file(ProgramFiles& program, const std::string& name, std::string reason) {
  if (const std::string start = concat("cannot read ", name, ": "); reason.starts_with(start)) {
    reason.erase(0, start.size());
  }
  program.omissions.push_back(
      {.name = name, .kind = OmissionKind::Unpredictable, .reason = std::move(reason)});
}

void keep_if_it_has_images(ProgramFiles& program, ImageFile file) {
  if (!file.images.empty()) {
    program.files.push_back(std::move(file));
  }
}

/// DPC++ links these into every program. They have no images, and a machine that only precompiles
/// need not have them.
bool is_compiler_runtime(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find(".so"));
  return names_dpcpp_runtime(name) || stem == "libimf" || stem == "libsvml" || stem == "libintlc" ||
         stem == "libirng";
}

/// Returns the first path of a runtime whose name is `name`, or that with a longer version.
std::optional<std::string> runtime_among(std::span<const std::string> paths,
                                         std::string_view name) {
  const auto found = std::ranges::find_if(paths, [name](const std::string& path) {
    return concat(path.substr(path.rfind('/') + 1), '.').starts_with(concat(name, '.'));
  });
  return found != paths.end() ? std::optional(*found) : std::nullopt;
}

std::vector<std::string> installed_files(std::string_view name,
                                         const os::Environment& environment) {
  std::vector<std::string> paths;
  for (const std::string& folder : dpcpp_library_folders(environment)) {
    if (std::string path = concat(folder, '/', name); status_if_visible(path)) {
      paths.push_back(std::move(path));
    }
  }
  return paths;
}

DpcppRuntime runtime_of(const ImageFile& file, std::span<const std::string> loaded,
                        std::span<const std::string> nearby, const os::Environment& environment) {
  const auto needed = std::ranges::find_if(file.needs.needed, names_dpcpp_runtime);
  const bool names_one = needed != file.needs.needed.end();
  const std::string name = names_one ? needed->substr(needed->rfind('/') + 1) : "libsycl.so";
  std::optional<std::string> path = runtime_among(loaded, name);
  if (!path && names_one) {
    const LibrarySearch search(file, environment);
    path = runtime_among(search.candidates(*needed, search.program_scope()), name);
  }
  const bool is_sure = path.has_value();
  path = path ? path : runtime_among(nearby, name);
  path = path ? path : runtime_among(installed_files(name, environment), name);
  DpcppRuntime runtime =
      path ? dpcpp_runtime_at(*path) : DpcppRuntime{.release = dpcpp_release_of(file.path)};
  runtime.needed_name = names_one ? name : "";
  runtime.is_guess = path && !is_sure;
  return runtime;
}

/// LibraryWalk visits a program's libraries breadth first, as the loader does. That order decides
/// between two libraries of one name.
class LibraryWalk {
public:
  LibraryWalk(ImageFile program, const os::Environment& environment)
      : search_(program, environment), environment_(environment) {
    is_new_file(program.path);
    add(std::move(program), search_.program_scope());
  }

  ProgramFiles run() && {
    for (; !pending_.empty(); pending_.pop_front()) {
      const Pending& user = pending_.front();
      for (const std::string& name : user.needed) {
        if (!names_.contains(name)) {
          load(name, user);
        }
      }
    }
    for (const auto& [name, user] : missing_) {
      omit_file(result_, name,
                concat(user, " needs this library, which was not found. If it has device code, add "
                             "its folder to LD_LIBRARY_PATH."));
    }
    find_runtimes(result_.files, paths_, {}, environment_);
    return std::move(result_);
  }

private:
  struct Pending {
    std::string path;
    std::vector<std::string> needed;
    LibrarySearch::Scope scope;
  };

  bool is_new_file(const std::string& path) {
    const auto status = os::status_of(path);
    return status && files_.insert(number_of(*status)).second;
  }

  void add(ImageFile file, LibrarySearch::Scope scope) {
    names_.insert(file.needs.soname);
    paths_.push_back(file.path);
    pending_.push_back({file.path, file.needs.needed, std::move(scope)});
    keep_if_it_has_images(result_, std::move(file));
  }

  /// Returns false if the loader would go on searching.
  bool try_load(const std::string& path, const Pending& user) {
    try {
      if (kind_of_file(path) != InputKind::HostElf) {
        return false;
      }
      if (auto library = is_new_file(path) ? read_if_host_elf(path) : std::nullopt) {
        LibrarySearch::Scope scope = LibrarySearch::scope_of(*library, user.scope);
        add(std::move(*library), std::move(scope));
      }
    } catch (const InvalidValue& error) {
      omit_file(result_, path, error.what());
    }
    return true;
  }

  void load(const std::string& name, const Pending& user) {
    for (const std::string& path : search_.candidates(name, user.scope)) {
      if (try_load(path, user)) {
        names_.insert(name);
        missing_.erase(name);
        return;
      }
    }
    if (!is_compiler_runtime(name)) {
      missing_.emplace(name, user.path);
    }
  }

  LibrarySearch search_;
  const os::Environment& environment_;
  std::deque<Pending> pending_;
  std::vector<std::string> paths_;
  std::set<std::string> names_;
  std::set<FileNumber> files_;
  /// This maps each missing library to the first file that needs it.
  std::map<std::string, std::string> missing_;
  ProgramFiles result_;
};

/// Pushes the paths in a folder in descending order, so that the first name is popped first.
void push_children(const std::string& folder, std::vector<std::string>& stack) {
  boost::system::error_code error;
  const auto check = [&](std::string_view action) {
    // A folder that has been removed meanwhile counts as empty.
    if (error && error != boost::system::errc::no_such_file_or_directory) {
      throw std::system_error(error.value(), std::generic_category(),
                              concat("cannot ", action, ' ', folder));
    }
  };
  fs::directory_iterator child(folder, error);
  check("open the directory");
  std::vector<std::string> paths;
  for (; !error && child != fs::directory_iterator(); child.increment(error)) {
    paths.push_back(child->path().string());
  }
  check("list");
  std::ranges::sort(paths, std::greater());
  std::ranges::move(paths, std::back_inserter(stack));
}

ProgramFiles read_program_folder(const std::string& root, const os::Environment& environment) {
  ProgramFiles program;
  std::vector<std::string> runtimes;
  std::set<FileNumber> seen;
  for (std::vector<std::string> stack{root}; !stack.empty();) {
    const std::string path = std::move(stack.back());
    stack.pop_back();
    try {
      const auto status = os::status_of(path);
      if (status && names_dpcpp_runtime(path)) {
        runtimes.push_back(path);
      }
      if (!status || !seen.insert(number_of(*status)).second) {
        continue;
      }
      if (status->kind == os::FileKind::Directory) {
        push_children(path, stack);
      } else if (path.ends_with(".spv") || path.ends_with(".cl")) {
        omit_file(program, path,
                  "nothing in it says how a program builds it. Name the file itself.");
      } else if (path.ends_with(".syclbin")) {
        keep_if_it_has_images(program, read_image_file(path));
      } else if (status->kind == os::FileKind::Regular) {
        keep_if_it_has_images(program, read_if_host_elf(path).value_or(ImageFile{}));
      }
    } catch (const InvalidValue& error) {
      omit_file(program, path, error.what());
    } catch (const std::system_error& error) {
      // A link that leads to itself hides nothing.
      if (error.code() != std::errc::too_many_symbolic_link_levels) {
        omit_file(program, path, error.what());
      }
    }
  }
  find_runtimes(program.files, {}, runtimes, environment);
  return program;
}

[[noreturn]] void refuse_imageless(const ProgramFiles& program, const std::string& cause) {
  if (program.omissions.empty()) {
    throw InvalidValue(concat(cause, ". If a program loads its kernels as it runs, give the files "
                                     "that it loads, or run it once under 'syclcache run'."));
  }
  const Omission& first = program.omissions.front();
  const std::size_t others = program.omissions.size() - 1;
  throw InvalidValue(concat(cause, ", but ", first.name,
                            others == 0 ? "" : concat(" and ", others, " more"),
                            " could not be searched: ", first.reason));
}

} // namespace

LoaderCache parse_loader_cache(std::string_view bytes) {
  constexpr std::string_view magic = "glibc-ld.so.cache1.1";
  constexpr std::size_t rest_of_header = 24;
  constexpr std::uint32_t x86_64_glibc = 0x0303;
  LoaderCache cache;
  try {
    // Before glibc 2.32, a table in an older format comes first.
    bytes = bytes.substr(std::min(bytes.find(magic), bytes.size()));
    ByteReader reader(bytes);
    const auto count = reader.skip(magic.size()).read<std::uint32_t>();
    reader.skip(rest_of_header);
    for (std::uint32_t index = 0; index < count; ++index) {
      const auto record = reader.read<LoaderCacheRecord>();
      if (record.flags == x86_64_glibc && record.cpu_features == 0) {
        cache.emplace(path_at(bytes, record.name), path_at(bytes, record.path));
      }
    }
  } catch (const FormatError&) {
    return cache;
  }
  return cache;
}

void find_runtimes(std::span<ImageFile> files, std::span<const std::string> loaded,
                   std::span<const std::string> nearby, const os::Environment& environment) {
  std::vector<std::string> runtimes;
  std::ranges::copy_if(loaded, std::back_inserter(runtimes), names_dpcpp_runtime);
  for (ImageFile& file : files) {
    const auto runtime =
        file.images.empty()
            ? nullptr
            : std::make_shared<const DpcppRuntime>(runtime_of(file, runtimes, nearby, environment));
    for (FoundImage& image : file.images) {
      image.runtime = runtime;
    }
  }
}

ProgramFiles read_program(const std::string& path, const os::Environment& environment) {
  if (kind_of_file(path) == InputKind::Folder) {
    ProgramFiles program = read_program_folder(path, environment);
    if (program.files.empty()) {
      refuse_imageless(program, concat("the programs and libraries in the folder ", path,
                                       " have no device images"));
    }
    return program;
  }
  ImageFile file = read_image_file(path);
  if (file.kind == InputKind::HostElf) {
    ProgramFiles program = LibraryWalk(std::move(file), environment).run();
    if (program.files.empty()) {
      refuse_imageless(program,
                       concat(path, " and the libraries that it needs have no device images"));
    }
    return program;
  }
  if (file.images.empty()) {
    throw InvalidValue(concat(path, " has no device images",
                              file.kind == InputKind::Properties
                                  ? ", and there is no .spv file of the same name beside it"
                                  : "",
                              ". Give the program, or the .table file that lists its code."));
  }
  ProgramFiles program;
  program.files.push_back(std::move(file));
  find_runtimes(program.files, {}, {}, environment);
  return program;
}

} // namespace syclcache
