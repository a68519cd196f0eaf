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
  std::size_t start = 0;
  const auto end_token_at = [&](std::size_t end) {
    if (end > start) {
      tokens.emplace_back(options.substr(start, end - start));
    }
    start = end + 1;
  };
  for (std::size_t index = 0; index < options.size(); ++index) {
    const char next = options[index];
    if (next <= ' ' && !tracker.quoted() && white_space.find(next) != std::string_view::npos) {
      end_token_at(index);
    }
    tracker.advance(next);
  }
  end_token_at(options.size());
  return tokens;
}

bool has_odd_spacing(std::string_view options) {
  return options.find_first_of("\t\n\r\f\v") != std::string_view::npos;
}

std::string canonical_options(std::string_view options) {
  return has_odd_spacing(options) ? std::string(options) : join(option_tokens(options), " ");
}

} // namespace syclcache
