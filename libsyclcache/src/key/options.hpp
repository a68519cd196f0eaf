#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace syclcache {

/// Splits build options at white space outside quotes. Quotes and backslashes stay in the tokens.
/// Drivers disagree about quoting, so a space splits only where none of them could see it as
/// quoted; in doubt the text stays together, which at worst costs a miss.
std::vector<std::string> option_tokens(std::string_view options);

/// Whether the options have white space other than blanks. Drivers disagree about that too: Intel's
/// front end drops all that follows a line end, and the GPU driver finds some options only between
/// blanks.
bool has_odd_spacing(std::string_view options);

/// The options as a key has them: their tokens, or, with odd spacing, the very text.
std::string canonical_options(std::string_view options);

} // namespace syclcache
