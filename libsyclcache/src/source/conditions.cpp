#include "source/conditions.hpp"

#include "os/text.hpp"
#include "source/lexer.hpp"

#include <algorithm>
#include <climits>

namespace syclcache {

/// The values that an expression may have. Only an unknown value may be negative.
struct Conditions::Range {
  long long least = LLONG_MIN;
  long long greatest = LLONG_MAX;

  static Range of_truth(bool may_be_false, bool may_be_true) {
    return {may_be_false ? 0 : 1, may_be_true ? 1 : 0};
  }

  bool is_known() const { return least >= 0; }
  bool may_be_false() const { return least <= 0; }
  bool may_be_true() const { return greatest > 0; }
  Range negated() const { return of_truth(may_be_true(), may_be_false()); }

  Range compared(std::string_view how, const Range& other) const {
    if (!is_known() || !other.is_known()) {
      return of_truth(true, true);
    }
    const bool may_be_less = least < other.greatest;
    const bool may_be_greater = greatest > other.least;
    const bool may_be_equal = least <= other.greatest && greatest >= other.least;
    const bool if_less = how == "!=" || how.starts_with('<');
    const bool if_greater = how == "!=" || how.starts_with('>');
    const bool if_equal = how != "!=" && how.ends_with('=');
    const auto may_be = [&](bool result) {
      return (may_be_less && if_less == result) || (may_be_greater && if_greater == result) ||
             (may_be_equal && if_equal == result);
    };
    return of_truth(may_be(false), may_be(true));
  }
};

/// Parses one expression. Each function returns nothing for what it does not understand, and then
/// nothing is known of the whole, since the parts may group in any way.
class Conditions::Parser {
public:
  Parser(Conditions& conditions, std::string_view text, int depth)
      : conditions_(conditions), lexer_(text), depth_(depth) {}

  std::optional<Range> whole_expression() { return if_at_end(operation(0)); }

  static Range whether_defined(const MacroTable& macros, std::string_view name) {
    if (how_predefined(name) != Predefined::No) {
      // A text may undefine even this, which OpenCL has every compiler define.
      return Range::of_truth(!macros.is_always_defined(name) || name != "__OPENCL_VERSION__", true);
    }
    return Range::of_truth(!macros.is_always_defined(name), !macros.definitions_of(name).empty());
  }

private:
  static constexpr int max_depth = 32;
  static constexpr int operand_level = 4;

  /// Returns how tightly a binary operator binds, or -1 for any other token.
  static int level_of(std::string_view text) {
    constexpr std::pair<std::string_view, int> levels[] = {
        {"||", 0}, {"&&", 1}, {"==", 2}, {"!=", 2}, {"<", 3}, {">", 3}, {"<=", 3}, {">=", 3}};
    const auto* found = std::ranges::find(levels, text, &std::pair<std::string_view, int>::first);
    return found != std::end(levels) ? found->second : -1;
  }

  bool take(std::string_view text) {
    return lexer_.peek().text == text && lexer_.next().kind != Token::End;
  }

  std::optional<Range> if_at_end(std::optional<Range> value) {
    return lexer_.next().ends_line() ? value : std::nullopt;
  }

  std::optional<Range> operation(int level) {
    if (level == operand_level) {
      ++depth_;
      const auto value = depth_ <= max_depth ? operand() : std::nullopt;
      --depth_;
      return value;
    }
    auto left = operation(level + 1);
    while (left && level_of(lexer_.peek().text) == level) {
      const std::string_view how = lexer_.next().text;
      const auto right = operation(level + 1);
      if (!right) {
        return std::nullopt;
      }
      if (how == "||") {
        left = Range::of_truth(left->may_be_false() && right->may_be_false(),
                               left->may_be_true() || right->may_be_true());
      } else if (how == "&&") {
        left = Range::of_truth(left->may_be_false() || right->may_be_false(),
                               left->may_be_true() && right->may_be_true());
      } else {
        left = left->compared(how, *right);
      }
    }
    return left;
  }

  std::optional<Range> operand() {
    const Token token = lexer_.next();
    if (token.text == "!") {
      const auto value = operation(operand_level);
      return value ? std::optional(value->negated()) : std::nullopt;
    }
    if (token.text == "(") {
      const auto value = operation(0);
      return take(")") ? value : std::nullopt;
    }
    if (token.text == "defined") {
      const bool has_parentheses = take("(");
      const Token name = lexer_.next();
      return name.kind == Token::Word && (!has_parentheses || take(")"))
                 ? std::optional(whether_defined(conditions_.macros_, name.text))
                 : std::nullopt;
    }
    if (token.kind == Token::Number) {
      return number(token.text);
    }
    return token.kind == Token::Word ? macro(token.text) : std::nullopt;
  }

  /// Only decimal numbers have a known value.
  static Range number(std::string_view text) {
    text = text.substr(0, text.find_last_not_of("uUlL") + 1);
    const auto value = text == "0" || !text.starts_with('0') ? parse_unsigned(text) : std::nullopt;
    if (!value || *value > INT_MAX) {
      return {};
    }
    return {static_cast<long long>(*value), static_cast<long long>(*value)};
  }

  std::optional<Range> macro(std::string_view name) {
    // While its definitions are parsed, the entry is empty, which ends a circle.
    const auto [place, is_new] = conditions_.values_.try_emplace(name);
    auto& known = place->second;
    if (is_new) {
      const MacroTable& macros = conditions_.macros_;
      Range all{LLONG_MAX, 0};
      if (how_predefined(name) != Predefined::No) {
        all = {};
      } else if (!macros.is_always_defined(name) || macros.definitions_of(name).empty()) {
        all = {0, 0};
      }
      for (const std::string_view definition : macros.definitions_of(name)) {
        Parser parser(conditions_, definition, depth_);
        const auto value = definition.starts_with('(')
                               ? std::nullopt
                               : parser.if_at_end(parser.operation(operand_level));
        if (!value) {
          return std::nullopt;
        }
        all = {std::min(all.least, value->least), std::max(all.greatest, value->greatest)};
      }
      known.emplace(all.least, all.greatest);
    }
    return known ? std::optional(Range{known->first, known->second}) : std::nullopt;
  }

  Conditions& conditions_;
  Lexer lexer_;
  int depth_;
};

Conditions::Range Conditions::evaluate(const Passage& directive) {
  if (directive.kind == Passage::Else) {
    return {1, 1};
  }
  if (directive.kind == Passage::If || directive.kind == Passage::ElseIf) {
    return Parser(*this, directive.text, 0).whole_expression().value_or(Range{});
  }
  const Range defined = Parser::whether_defined(macros_, directive.macro);
  return directive.kind == Passage::IfDefined ? defined : defined.negated();
}

std::vector<bool> Conditions::live_passages(const ScannedText& text) {
  struct Group {
    bool is_inside_live;
    /// Whether all branches so far may have been skipped.
    bool is_open;
  };
  std::vector<Group> groups;
  std::vector<bool> live;
  bool is_live = true;
  bool is_sure = !text.has_unsure_structure;
  for (const Passage& passage : text.passages) {
    if (passage.kind < Passage::If) {
      live.push_back(is_live);
      continue;
    }
    if (passage.kind < Passage::ElseIf) {
      groups.push_back({is_live, is_live});
    } else if (groups.empty()) {
      is_sure = false;
      break;
    }
    Group& group = groups.back();
    live.push_back(group.is_open);
    if (passage.kind == Passage::EndIf) {
      is_live = group.is_inside_live;
      groups.pop_back();
    } else {
      const Range value = group.is_open ? evaluate(passage) : Range{0, 0};
      is_live = value.may_be_true();
      group.is_open &= value.may_be_false();
    }
  }
  return is_sure && groups.empty() ? live : std::vector(text.passages.size(), true);
}

} // namespace syclcache
