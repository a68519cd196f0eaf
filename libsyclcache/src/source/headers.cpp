#include "source/headers.hpp"

#include "key/request.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"
#include "os/text.hpp"
#include "source/translation_unit.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <set>
#include <system_error>

namespace syclcache {
namespace {

// Far above any kernel library, although a file counts under each of its names. They keep a hit
// from reading a whole disk.
constexpr std::size_t max_header_count = 32768;
constexpr std::size_t max_total_size = std::size_t{256} << 20;

/// A folder in which headers are looked for. `label` is its name in the key, and `path` is where it
/// lies. Both end in a slash, unless the path is empty.
struct SearchFolder {
  std::string label;
  std::string path;
  /// How much of the label stands for the search folder from which this one was reached.
  std::size_t root_size = label.size();
};

std::string folder_of(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

/// Returns the path without the steps that cancel out, as if none was a symbolic link.
std::string simplified(std::string_view path) {
  std::vector<std::string> steps;
  for (std::string& step : split(path, "/")) {
    if (step == ".." && !steps.empty() && steps.back() != "..") {
      steps.pop_back();
    } else if (step != ".") {
      steps.push_back(std::move(step));
    }
  }
  return join(steps, "/");
}

std::vector<SearchFolder> search_folders(const IncludeOptions& options,
                                         const std::string& working_folder) {
  std::vector<SearchFolder> folders = {{"./", ""}};
  for (const std::string& path : options.folders) {
    folders.push_back({concat(folder_label(folders.size() - 1), '/'), path + '/'});
  }
  for (const std::string& path : options.other_folders) {
    folders.push_back({concat(path.starts_with('/') ? "" : "./", path, '/'), path + '/'});
  }
  for (const std::string& path : options.source_paths) {
    folders.push_back({"-s:" + folder_of(path), folder_of(path)});
  }
  // Compilers that are built on Clang may search these as well.
  const os::Environment variables = os::current_environment(
      [](std::string_view name) { return name == "CPATH" || name == "C_INCLUDE_PATH"; });
  for (const auto& [name, paths] : variables) {
    for (const std::string& path : split(paths, ":")) {
      folders.push_back({concat('$', name, ':', path, '/'), path + '/'});
    }
  }
  // Intel's compilers search "include" under the working folder, between the system's two.
  folders.push_back({"./include/", "include/"});
  for (const char* path : {"/usr/local/include/", "/usr/include/"}) {
    folders.push_back({path, path});
  }
  for (SearchFolder& folder : folders) {
    if (!folder.path.starts_with('/')) {
      folder.path.insert(0, working_folder);
    }
  }
  return folders;
}

/// Follows the includes of a source through all search folders, and collects the files that it
/// finds.
class HeaderTracker {
public:
  HeaderTracker(const IncludeOptions& options, const std::string& working_folder)
      : unit_(options), folders_(search_folders(options, working_folder)) {}

  /// Returns the headers of the source. Call it only once.
  std::vector<Header> run(const Image& source, const std::vector<Header>& embedded,
                          const std::vector<std::string>& forced_names) {
    const std::vector<const Text*> definitions = unit_.roots();
    TranslationUnit::Found found;
    for (const Header& header : embedded) {
      found.emplace(header.name, &follow_embedded(header));
    }
    for (const std::string& name : forced_names) {
      want(name, {}, nullptr);
    }
    follow({&unit_.add(source, "the source", true)});
    for (const Text* definition : definitions) {
      follow({definition});
    }
    do {
      for (Placed& text : placed_) {
        want_new_names(text);
      }
      for (; !pending_.empty(); pending_.pop_front()) {
        visit(pending_.front());
      }
    } while (unit_.compute_names());

    for (const auto& [name, text] : sought_) {
      if (*text != nullptr) {
        found.emplace(name, *text);
      }
    }
    unit_.check(found, forced_names);
    return std::move(headers_);
  }

  bool uses_paths() const { return unit_.uses_paths(); }
  std::vector<std::string> take_looked_for() { return std::move(looked_for_); }

private:
  using Text = TranslationUnit::Text;

  /// What a file includes depends on the file and its folder alone: their devices and inodes.
  using Identity = std::array<std::uint64_t, 4>;

  struct Includer {
    Identity identity;
    const Includer* included_by;
  };

  struct CandidatePath {
    std::string label;
    std::string path;
    std::size_t root_size;
    const Includer* included_by;
  };

  /// A text in one of the places where it lies.
  struct Placed {
    const Text* text;
    /// The folders in which it may be taken to lie.
    std::vector<SearchFolder> beside = {};
    /// It is null unless the text is a file.
    const Includer* file = nullptr;
    std::size_t names_wanted = 0;
  };

  void follow(Placed text) { want_new_names(placed_.emplace_back(std::move(text))); }

  const Text& follow_embedded(const Header& header) {
    std::vector<SearchFolder> beside = folders_;
    for (SearchFolder& folder : beside) {
      folder.label += folder_of(header.name);
      folder.path += folder_of(header.name);
    }
    headers_.push_back({concat(embedded_header_prefix, header.name), header.text});
    const Text& text = unit_.add(header.text, header.name, true);
    follow({&text, std::move(beside)});
    return text;
  }

  void want_new_names(Placed& text) {
    for (; text.names_wanted < text.text->names.size(); ++text.names_wanted) {
      want(text.text->names[text.names_wanted], text.beside, text.file);
    }
  }

  void want(const std::string& name, const std::vector<SearchFolder>& beside,
            const Includer* includer) {
    const auto want_in = [&](const SearchFolder& folder) {
      const auto [place, is_new] = wanted_.try_emplace(folder.label + name);
      sought_.emplace(name, &place->second);
      if (is_new) {
        pending_.push_back({place->first, folder.path + name, folder.root_size, includer});
      }
    };
    if (name.starts_with('/')) {
      want_in({});
    } else {
      std::ranges::for_each(beside, want_in);
      std::ranges::for_each(folders_, want_in);
    }
  }

  /// Headers that include each other through "../x/" or a link have ever longer names, so a circle
  /// is followed once. Apart from that, a file with several names is followed under each: a record
  /// is built again from a copy for each name, which must have its neighbours beside it.
  bool is_due_for_scan(const CandidatePath& place, const Identity& identity) {
    for (const Includer* file = place.included_by; file != nullptr; file = file->included_by) {
      if (file->identity == identity) {
        return false;
      }
    }
    const std::string_view label = place.label;
    return scanned_
        .emplace(identity, concat(label.substr(0, place.root_size),
                                  simplified(label.substr(place.root_size))))
        .second;
  }

  void visit(const CandidatePath& place) {
    looked_for_.push_back(place.path);
    const auto status = os::status_of(place.path);
    if (!status || status->kind == os::FileKind::Directory) {
      return;
    }
    auto text = os::read_file(place.path, max_total_size);
    if (!text) {
      return;
    }
    total_size_ += text->size();
    if (headers_.size() >= max_header_count || total_size_ > max_total_size) {
      throw Untrackable("the source includes too many headers to track");
    }
    const Image content = Image::owning(ImageFormat::Source, std::move(*text));
    headers_.push_back({place.label, content});
    const Text& scanned = unit_.add(content, place.path, false);
    wanted_[place.label] = &scanned;

    const std::string folder = folder_of(place.path);
    const os::FileStatus parent = os::status_of(folder + '.').value_or(os::FileStatus{});
    const Identity identity = {status->device, status->inode, parent.device, parent.inode};
    if (is_due_for_scan(place, identity)) {
      follow({&scanned,
              {{folder_of(place.label), folder, place.root_size}},
              &includers_.emplace_back(Includer{identity, place.included_by})});
    }
  }

  TranslationUnit unit_;
  std::vector<SearchFolder> folders_;
  std::deque<Placed> placed_;
  /// The labels of all places that are looked at, each with the text that is there, if any.
  std::map<std::string, const Text*> wanted_;
  /// The included names, each with the items of `wanted_` to which it has led.
  std::set<std::pair<std::string, const Text* const*>> sought_;
  std::deque<CandidatePath> pending_;
  std::set<std::pair<Identity, std::string>> scanned_;
  std::deque<Includer> includers_;
  std::vector<Header> headers_;
  std::vector<std::string> looked_for_;
  std::size_t total_size_ = 0;
};

/// Returns the paths at which it has looked for a file.
std::vector<std::string> track(BuildRequest& request, const std::vector<Header>& embedded) {
  const IncludeOptions options = parse_include_options(request.options);
  std::vector<std::string> forced_names = options.forced_includes;
  // NVIDIA's compiler includes this by itself, and prefers one in an -I folder to its own.
  if (!options.folders.empty() || !options.other_folders.empty()) {
    forced_names.emplace_back("cl_kernel.h");
  }
  HeaderTracker tracker(options, request.working_folder);
  try {
    request.headers = tracker.run(*request.image, embedded, forced_names);
  } catch (const std::system_error& error) {
    throw Untrackable(error.what());
  }
  // Where the folders are matters only if that can get into the code. Labels would lose odd
  // spacing.
  const bool paths_matter = tracker.uses_paths() || options.debug_info;
  request.keyed_options =
      paths_matter || options.folders.empty() || has_odd_spacing(request.options)
          ? std::nullopt
          : std::optional(options.with_folders_labelled);
  return tracker.take_looked_for();
}

/// Returns the paths at which the request's headers are looked for, or nothing if the headers
/// differ from the request's.
std::optional<std::vector<std::string>> track_again(const BuildRequest& request) {
  BuildRequest now = request;
  std::vector<std::string> looked_for;
  try {
    looked_for = track(now, embedded_headers(request));
  } catch (const Untrackable&) {
    return std::nullopt;
  }
  const auto is_same = [](const Header& a, const Header& b) {
    return a.name == b.name && a.text.digest() == b.text.digest();
  };
  return now.keyed_options == request.keyed_options &&
                 std::ranges::equal(now.headers, request.headers, is_same)
             ? std::optional(std::move(looked_for))
             : std::nullopt;
}

constexpr char header_changed[] = "a header changed during the build";

} // namespace

void track_headers(BuildRequest& request, const std::vector<Header>& embedded) {
  track(request, embedded);
}

std::vector<Header> embedded_headers(const BuildRequest& request) {
  std::vector<Header> embedded;
  for (const Header& header : request.headers) {
    if (header.name.starts_with(embedded_header_prefix)) {
      embedded.push_back({header.name.substr(embedded_header_prefix.size()), header.text});
    }
  }
  return embedded;
}

bool headers_are_unchanged(const BuildRequest& request) {
  return track_again(request).has_value();
}

std::string why_setting_untracks(const BuildRequest& request, const Field& setting) try {
  for (const BuildRequest& input : request.inputs) {
    if (std::string reason = why_setting_untracks(input, setting); !reason.empty()) {
      return reason;
    }
  }
  if (!request.image || request.image->format() != ImageFormat::Source) {
    return {};
  }
  if (!is_self_contained(setting.value)) {
    return concat(setting.name, " adds options that read files");
  }
  std::vector<std::string> outcomes;
  if (setting.value.find('-') != std::string::npos) {
    outcomes.push_back(concat(setting.value, ' ', request.options));
  }
  // Settings such as OPENCL_PROGRAM_COMPILE_OPTIONS take the place of the program's options.
  if (setting.name.ends_with("_OPTIONS")) {
    outcomes.push_back(setting.value);
  }
  // With other macros, the compiler may read other headers or reach other code.
  std::set<std::string_view> tracked;
  for (const Header& header : request.headers) {
    tracked.insert(header.name);
  }
  for (std::string& options : outcomes) {
    BuildRequest changed = request;
    changed.options = std::move(options);
    track(changed, embedded_headers(request));
    for (const Header& header : changed.headers) {
      if (!tracked.contains(header.name)) {
        return concat(setting.name, " may lead the compiler to the header ", header.name);
      }
    }
  }
  return {};
} catch (const Untrackable& reason) {
  return concat("under ", setting.name, ", ", reason.what());
}

HeaderWatch::HeaderWatch(const BuildRequest& request) : request_(request) {
  if (!request.image || request.image->format() != ImageFormat::Source) {
    return;
  }
  try {
    const auto looked_for = track_again(request);
    if (!looked_for) {
      error_ = header_changed;
    } else if (!looked_for->empty()) {
      files_.emplace(*looked_for);
    }
  } catch (const std::system_error& error) {
    error_ = error.what();
  }
}

std::string HeaderWatch::why_outdated() try {
  if (!files_) {
    return error_;
  }
  // Reading them again also covers the moment before the watch began.
  if (!headers_are_unchanged(request_)) {
    return header_changed;
  }
  const auto path = files_->find_change();
  return path ? concat(header_changed, ", or may have: ", *path) : "";
} catch (const std::system_error& error) {
  return error.what();
}

} // namespace syclcache
