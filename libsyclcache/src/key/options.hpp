#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace syclcache {

/// Splits build options at white space outside quotes. Quotes and backslashes stay in the tokens.
/// Drivers disagree about quoting, so a space splits only where none of them could see it as
/// quoted; in doubt the text stays together, which at worst costs a miss.
std::vector<std::string> option_tokens(std::string_view options);

} // namespace syclcache
