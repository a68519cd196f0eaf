#include "key/options.hpp"

#include "os/text.hpp"

namespace syclcache {
namespace {

/// Follows the text as a shell would, and as parsers would that only count one kind of quote.
class QuoteTracker {
public:
  bool quoted() const { return escaped_ || shell_quote_ != 0 || odd_single_ || odd_double_; }

  void advance(char next) {
    odd_single_ ^= next == '\'';
    odd_double_ ^= next == '"';
    if (escaped_) {
      escaped_ = false;
    } else if (next == '\\' && shell_quote_ != '\'') {
      escaped_ = true;
    } else if (next == shell_quote_) {
      shell_quote_ = 0;
    } else if (shell_quote_ == 0 && (next == '\'' || next == '"')) {
      shell_quote_ = next;
    }
  }

private:
  char shell_quote_ = 0;
  bool escaped_ = false;
  bool odd_single_ = false;
  bool odd_double_ = false;
};

} // namespace

std::vector<std::string> option_tokens(std::string_view options) {
  std::vector<std::string> tokens;
  QuoteTracker tracker;
  bool inside_token = false;
  for (const char next : options) {
    const bool separates = !tracker.quoted() && white_space.find(next) != std::string_view::npos;
    if (!separates) {
      (inside_token ? tokens.back() : tokens.emplace_back()) += next;
    }
    inside_token = !separates;
    tracker.advance(next);
  }
  return tokens;
}

} // namespace syclcache
