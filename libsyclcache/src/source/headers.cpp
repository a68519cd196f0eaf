#include "source/headers.hpp"

#include "intel/options.hpp"
#include "key/request.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"
#include "os/text.hpp"
#include "source/scanner.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <set>
#include <system_error>

namespace syclcache {
namespace {

/// Double quotes around the whole path are the one kind of quoting that the specification has.
std::string unquoted_path(std::string_view text) {
  if (text.size() >= 2 && text.front() == '"' && text.back() == '"') {
    text = text.substr(1, text.size() - 2);
  }
  if (text.empty() || text.starts_with('=') || text == "-" ||
      text.find_first_of("\"'\\") != std::string_view::npos) {
    throw Untrackable(concat("drivers differ in how they read the path ", text));
  }
  return std::string(text);
}

/// A token that is kept whole because of its quotes may be several options to some driver.
void check_hides_no_option(std::string_view token) {
  using namespace option_table;
  constexpr unsigned reads_files = TakesFolder | TakesHeader | TakesSourcePath | Untracked;
  std::vector<std::string> pieces = split(token, " \t\r\n\"'\\");
  const bool first_is_the_option = token.starts_with('-');
  for (std::size_t index = first_is_the_option ? 1 : 0; index < pieces.size(); ++index) {
    if (pieces[index] != "@" && find_option_row(pieces[index], reads_files) != nullptr) {
      throw Untrackable(concat("drivers differ in how they read the quotes in ", token));
    }
  }
}

// Far above any kernel library, although a file counts under each of its names. They keep a hit
// from reading a whole disk.
constexpr std::size_t max_header_count = 32768;
constexpr std::size_t max_total_size = std::size_t{256} << 20;

/// The name that messages use for the text of a -D option, which has no line numbers.
constexpr std::string_view option_text = "a -D option";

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
  explicit HeaderTracker(std::vector<SearchFolder> folders) : folders_(std::move(folders)) {}

  /// Queues the names that the text includes. `beside` are the folders in which the text may be
  /// taken to lie.
  void scan(std::string_view text, std::string_view what,
            const std::vector<SearchFolder>& beside = {}) {
    SourceDependencies found = scan_source(text);
    if (!found.why_untracked.empty()) {
      throw Untrackable(concat(what, " cannot be tracked: ", found.why_untracked,
                               what == option_text ? "" : concat(" in line ", found.line)));
    }
    uses_paths_ |= found.uses_own_path;
    for (const std::string& name : found.includes) {
      want(name, beside);
    }
  }

  void scan_embedded(const Header& header) {
    std::vector<SearchFolder> beside = folders_;
    for (SearchFolder& folder : beside) {
      folder.label += folder_of(header.name);
      folder.path += folder_of(header.name);
    }
    headers_.push_back({concat(embedded_header_prefix, header.name), header.text});
    scan(header.text.bytes(), header.name, beside);
  }

  void want(const std::string& name, const std::vector<SearchFolder>& beside = {}) {
    const auto want_in = [&](const SearchFolder& folder) {
      if (wanted_.insert(folder.label + name).second) {
        pending_.push_back({folder.label + name, folder.path + name, folder.root_size, includer_});
      }
    };
    if (name.starts_with('/')) {
      want_in({});
    } else {
      std::for_each(beside.begin(), beside.end(), want_in);
      std::for_each(folders_.begin(), folders_.end(), want_in);
    }
  }

  std::vector<Header> finish() {
    for (; !pending_.empty(); pending_.pop_front()) {
      visit(pending_.front());
    }
    return std::move(headers_);
  }

  bool uses_paths() const { return uses_paths_; }
  std::vector<std::string> take_looked_for() { return std::move(looked_for_); }

private:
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

    const std::string folder = folder_of(place.path);
    const os::FileStatus parent = os::status_of(folder + '.').value_or(os::FileStatus{});
    const Identity identity = {status->device, status->inode, parent.device, parent.inode};
    if (is_due_for_scan(place, identity)) {
      includer_ = &includers_.emplace_back(Includer{identity, place.included_by});
      scan(content.bytes(), place.path, {{folder_of(place.label), folder, place.root_size}});
    }
  }

  std::vector<SearchFolder> folders_;
  std::set<std::string> wanted_;
  std::deque<CandidatePath> pending_;
  std::set<std::pair<Identity, std::string>> scanned_;
  std::deque<Includer> includers_;
  /// The header that is being scanned, if any.
  const Includer* includer_ = nullptr;
  std::vector<Header> headers_;
  std::vector<std::string> looked_for_;
  std::size_t total_size_ = 0;
  bool uses_paths_ = false;
};

/// Returns the paths at which it has looked for a file.
std::vector<std::string> track(BuildRequest& request, const std::vector<Header>& embedded) {
  const IncludeOptions options = parse_include_options(request.options);
  HeaderTracker tracker(search_folders(options, request.working_folder));
  try {
    for (const Header& header : embedded) {
      tracker.scan_embedded(header);
    }
    for (const std::string& name : options.forced_includes) {
      tracker.want(name);
    }
    // NVIDIA's compiler includes this by itself, and prefers one in an -I folder to its own.
    if (!options.folders.empty()) {
      tracker.want("cl_kernel.h");
    }
    tracker.scan(request.image->bytes(), "the source");
    for (const std::string& definition : options.definitions) {
      tracker.scan(definition, option_text);
    }
    request.headers = tracker.finish();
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

std::string folder_label(std::size_t index) {
  return concat("$I", index);
}

IncludeOptions parse_include_options(std::string_view options) {
  using namespace option_table;
  IncludeOptions found;
  const std::vector<std::string> tokens = option_tokens(options);
  std::vector<std::string> labelled;
  for (auto token = tokens.begin(); token != tokens.end(); ++token) {
    const auto argument_of = [&](const OptionRow& row) {
      const std::string_view flag = row.spelling;
      const bool apart = *token == flag && token + 1 != tokens.end();
      return apart ? *++token : token->substr(flag.size());
    };
    if (find_option_row(*token, Untracked) != nullptr) {
      throw Untrackable(concat("the option ", *token, " may read files that cannot be tracked"));
    }
    if (const OptionRow* row = find_option_row(*token, TakesFolder)) {
      const std::string path = argument_of(*row);
      // The quotes stay in the key: PoCL takes them for part of the name, and looks elsewhere.
      const std::string_view quote = path.starts_with('"') ? "\"" : "";
      labelled.push_back(concat(row->spelling, quote, folder_label(found.folders.size()), quote));
      found.folders.push_back(unquoted_path(path));
      continue;
    }
    const auto first = token;
    if (const OptionRow* header = find_option_row(*token, TakesHeader)) {
      found.forced_includes.push_back(unquoted_path(argument_of(*header)));
    } else if (const OptionRow* source = find_option_row(*token, TakesSourcePath)) {
      found.source_paths.push_back(unquoted_path(argument_of(*source)));
    } else {
      if (const OptionRow* definition = find_option_row(*token, TakesDefinition)) {
        // Without its quotes, since some drivers remove them.
        found.definitions.push_back(join(split(argument_of(*definition), "\"'"), " "));
      }
      check_hides_no_option(*token);
      found.debug_info |= find_option_row(*first, RecordsPaths) != nullptr;
    }
    labelled.insert(labelled.end(), first, token + 1);
  }
  found.with_folders_labelled = join(labelled, " ");
  return found;
}

bool is_self_contained(std::string_view options) {
  try {
    const IncludeOptions found = parse_include_options(options);
    return found.folders.empty() && found.forced_includes.empty() && found.source_paths.empty();
  } catch (const Untrackable&) {
    return false;
  }
}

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
