#include "precompile/files/program_files.hpp"

#include "config/units.hpp"
#include "os/directory.hpp"
#include "os/text.hpp"
#include "precompile/files/library_search.hpp"
#include "precompile/files/paths.hpp"

#include <algorithm>
#include <deque>
#include <set>
#include <system_error>

namespace syclcache {
namespace {

void omit_file(ProgramFiles& program, const std::string& name, std::string reason) {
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
  return stem == "libsycl" || stem == "libsycl-preview" || stem == "libimf" || stem == "libsvml" ||
         stem == "libintlc" || stem == "libirng";
}

/// Breadth first, as the loader goes. That decides between two libraries of one name.
class LibraryWalk {
public:
  LibraryWalk(ImageFile program, const os::Environment& environment)
      : search_(program, environment) {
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
    pending_.push_back({file.path, file.needs.needed, std::move(scope)});
    keep_if_it_has_images(result_, std::move(file));
  }

  /// False if the loader would go on searching.
  bool try_load(const std::string& path, const Pending& user) {
    try {
      if (kind_of_file(path) != FileKind::HostElf) {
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
  std::deque<Pending> pending_;
  std::set<std::string> names_;
  std::set<FileNumber> files_;
  /// The first file that needs each.
  std::map<std::string, std::string> missing_;
  ProgramFiles result_;
};

/// Last name first, for a stack.
void push_children(const std::string& folder, std::vector<std::string>& stack) {
  const auto directory = os::Directory::open(folder);
  std::vector<std::string> names = directory ? directory->names() : std::vector<std::string>();
  std::ranges::sort(names, std::greater());
  for (const std::string& name : names) {
    stack.push_back(concat(folder, folder.ends_with('/') ? "" : "/", name));
  }
}

ProgramFiles read_program_folder(const std::string& root) {
  ProgramFiles program;
  std::set<FileNumber> seen;
  for (std::vector<std::string> stack{root}; !stack.empty();) {
    const std::string path = std::move(stack.back());
    stack.pop_back();
    try {
      const auto status = os::status_of(path);
      if (!status || !seen.insert(number_of(*status)).second) {
        continue;
      }
      if (status->kind == os::FileKind::Directory) {
        push_children(path, stack);
      } else if (path.ends_with(".spv") || path.ends_with(".cl")) {
        omit_file(program, path,
                  "nothing in it says how a program builds it. Name the file itself.");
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

ProgramFiles read_program(const std::string& path, const os::Environment& environment) {
  if (kind_of_file(path) == FileKind::Folder) {
    ProgramFiles program = read_program_folder(path);
    if (program.files.empty()) {
      refuse_imageless(program, concat("the programs and libraries in the folder ", path,
                                       " have no device images"));
    }
    return program;
  }
  ImageFile file = read_image_file(path);
  if (file.kind == FileKind::HostElf) {
    ProgramFiles program = LibraryWalk(std::move(file), environment).run();
    if (program.files.empty()) {
      refuse_imageless(program,
                       concat(path, " and the libraries that it needs have no device images"));
    }
    return program;
  }
  if (file.images.empty()) {
    throw InvalidValue(concat(path, " has no device images",
                              file.kind == FileKind::Properties
                                  ? ", and there is no .spv file of the same name beside it"
                                  : "",
                              ". Give the program, or the .table file that lists its code."));
  }
  ProgramFiles program;
  program.files.push_back(std::move(file));
  return program;
}

} // namespace syclcache
