#pragma once

#include "key/request.hpp"

#include <stdexcept>
#include <vector>

namespace syclcache {

/// Says why a source build depends on something that a key cannot hold.
class Untrackable : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Starts the name of an embedded header among a request's headers.
inline constexpr std::string_view embedded_header_prefix = "embedded:";

/// Fills in `headers` and `keyed_options` of a request that has source and options. `embedded` are
/// the headers that the program hands over itself, under the names by which they are included.
///
/// Drivers search folders in different orders. So each included name is looked for in every folder
/// that any of them searches, and all files that are found count. A file that appears, vanishes or
/// changes in any of those places changes the key. Throws Untrackable.
void track_headers(BuildRequest& request, const std::vector<Header>& embedded = {});

/// Whether the files are still what they were. A build that ran in between may have seen either.
bool headers_are_unchanged(const BuildRequest& request, const std::vector<Header>& embedded = {});

} // namespace syclcache
