#pragma once

#include <string>
#include <string_view>

// A URL that is given in the wrong place may hold a password, which must not be shown or stored.
namespace syclcache {

/// Returns the text with `***` for the user, the password and the query of each URL in it.
std::string without_credentials(std::string_view text);

/// Whether text that was meant as a path is a URL, or has one with credentials inside it. That
/// includes `USER:PASSWORD@HOST` with no scheme.
bool looks_like_url(std::string_view path);

/// The same for any item of a list, whether `:`, `,`, `;` or white space separates the items.
bool list_has_url(std::string_view list);

} // namespace syclcache
