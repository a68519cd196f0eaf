#pragma once

#include "precompile/prediction.hpp"

#include <map>
#include <set>
#include <string>
#include <vector>

// This header has what the reports of `precompile` and `inspect` share.
namespace syclcache::cli {

/// A list of more jobs or images than this is summarised, unless the user gives --all.
inline constexpr std::size_t max_listed_in_full = 50;
/// A summary shows this many of them.
inline constexpr std::size_t listed_in_summary = 10;
/// Remarks repeat themselves, so they are summarised sooner.
inline constexpr std::size_t max_remarks_in_full = 20;

/// Returns the name of the destination's target, or that of its device if it is present.
std::string_view place_of(const Destination& destination);

/// Prints that so many more things were not shown, after this many blanks.
void print_rest(std::size_t indent, std::string_view things);

/// Remarks groups inputs and devices by what is to be said of them, so that it is said once.
class Remarks {
public:
  /// The destination is null if the remark holds for all, or if the report has named it.
  void add(const std::string& name, const Destination* destination, const std::string& remark);

  /// Several says what becomes of the inputs' names where a remark is about more than one.
  enum class Several { Counted, Named };

  /// Prints a line for each remark and device. Unless `prints_all` is set, a long list is reduced
  /// to the remarks that are about the most inputs, with a few names each.
  void print_lines(std::string_view label, Several several, bool prints_all) const;

private:
  struct Subjects {
    std::vector<std::string> names;
    std::set<std::string> seen;
    std::vector<std::string> apis;
  };

  /// The key is the remark and the place.
  std::map<std::pair<std::string, std::string_view>, Subjects> remarks_;
};

} // namespace syclcache::cli
