#include "source/computed_names.hpp"

#include "os/text.hpp"
#include "source/lexer.hpp"
#include "source/untrackable.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

namespace syclcache {
namespace {

/// Goes through all ways of making a series of choices, in which one may depend on earlier ones.
class Choices {
public:
  /// Returns a number below `count`.
  std::size_t choose(std::size_t count) {
    if (made_ == path_.size()) {
      path_.push_back({0, count});
    }
    return path_[made_++].taken;
  }

  /// Starts the series again with other answers. Returns false if all have been given.
  bool advance() {
    made_ = 0;
    while (!path_.empty() && ++path_.back().taken == path_.back().count) {
      path_.pop_back();
    }
    return !path_.empty();
  }

private:
  struct Choice {
    std::size_t taken;
    std::size_t count;
  };

  std::vector<Choice> path_;
  std::size_t made_ = 0;
};

/// A macro that is being expanded, within the expansion of another.
struct Expansion {
  std::string_view macro;
  const Expansion* outer;
};

struct ExpandedToken : Token {
  const Expansion* from = nullptr;
  /// Whether it is a word that was looked up, and that the build does not define.
  bool is_free = false;
};

using Tokens = std::vector<ExpandedToken>;

/// One definition of a macro, taken apart.
struct Definition {
  explicit Definition(std::string_view text)
      : body(tokens_of(text)), has_parameters(text.starts_with('(')) {
    if (!has_parameters) {
      return;
    }
    const auto close = std::ranges::find(body, ")", &Token::text);
    for (auto token = body.begin() + 1; token < close; ++token) {
      is_variadic |= token->text == "...";
      if (token->kind == Token::Word) {
        parameters.emplace(token->text, parameters.size());
      } else if (token->text == "..." && token[-1].kind != Token::Word) {
        parameters.emplace("__VA_ARGS__", parameters.size());
      }
    }
    body.erase(body.begin(), close == body.end() ? close : close + 1);
  }

  std::vector<Token> body;
  bool has_parameters;
  bool is_variadic = false;
  /// The place of each parameter in the list.
  std::map<std::string_view, std::size_t> parameters;
};

/// Expands one directive, under one choice of definitions.
class Expander {
public:
  Expander(const MacroTable& macros, Choices& choices, std::size_t& steps_left,
           ComputedNames& found)
      : macros_(macros), choices_(choices), steps_left_(steps_left), found_(found) {}

  void run(const Passage& directive) {
    spend(directive.text.size());
    Tokens tokens;
    for (const Token& token : tokens_of(directive.text)) {
      // The operand of "defined" is not expanded.
      const std::size_t back = !tokens.empty() && tokens.back().text == "(" ? 2 : 1;
      const bool is_asked_about = directive.kind != Passage::Include && tokens.size() >= back &&
                                  tokens[tokens.size() - back].text == "defined";
      tokens.push_back(
          {is_asked_about && token.kind == Token::Word ? Token{Token::Number, "0"} : token});
    }
    tokens = expand(std::move(tokens), 0);
    if (directive.kind == Passage::Include) {
      take_name(tokens);
      return;
    }
    for (std::size_t index = 0; index + 1 < tokens.size(); ++index) {
      if (std::ranges::find(probe_words, tokens[index].text) != probe_words.end() &&
          tokens[index + 1].text == "(") {
        take_name(std::span(tokens).subspan(index + 2));
      }
    }
  }

private:
  static constexpr int max_depth = 32;

  [[noreturn]] static void refuse_as_too_much() {
    throw Untrackable("its macros can expand in too many ways to follow");
  }

  void spend(std::size_t steps) {
    if (steps > steps_left_) {
      steps_left_ = 0;
      refuse_as_too_much();
    }
    steps_left_ -= steps;
  }

  std::string_view keep(std::string text) {
    spend(text.size());
    return texts_.emplace_back(std::move(text));
  }

  /// Returns null if the macro is taken to be undefined.
  const Definition* definition_of(std::string_view name) {
    const auto [place, is_new] = chosen_.try_emplace(name);
    const auto definitions = macros_.definitions_of(name);
    if (is_new && !definitions.empty()) {
      const bool is_defined =
          macros_.is_always_defined(name) && how_predefined(name) != Predefined::Reserved;
      const std::size_t index = choices_.choose(definitions.size() + (is_defined ? 0 : 1));
      if (index < definitions.size()) {
        spend(definitions[index].size());
        place->second.emplace(definitions[index]);
      }
    }
    return place->second ? &*place->second : nullptr;
  }

  Tokens expand(Tokens input, int depth) {
    if (depth > max_depth) {
      refuse_as_too_much();
    }
    // The next token is the last, so that an expansion can be put in front of the rest.
    std::ranges::reverse(input);
    Tokens output;
    while (!input.empty()) {
      spend(1);
      ExpandedToken token = input.back();
      input.pop_back();
      if (token.is_unusual() && (token.text.front() & 0x80) == 0) {
        throw Untrackable("it has an unusual character in a directive");
      }
      const Definition* definition =
          token.kind == Token::Word ? definition_of(token.text) : nullptr;
      token.is_free = token.kind == Token::Word && definition == nullptr;
      if (definition != nullptr) {
        refuse_recursion(token);
      }
      if (definition == nullptr ||
          (definition->has_parameters && (input.empty() || input.back().text != "("))) {
        output.push_back(token);
        continue;
      }
      const std::vector<Tokens> arguments =
          definition->has_parameters ? take_arguments(*definition, input) : std::vector<Tokens>();
      Tokens replaced = substitute(*definition, arguments, depth);
      const Expansion* from = &expansions_.emplace_back(Expansion{token.text, token.from});
      for (ExpandedToken& each : replaced) {
        each.from = from;
      }
      if (!replaced.empty()) {
        replaced.front().follows_space = token.follows_space;
      } else if (!input.empty()) {
        input.back().follows_space |= token.follows_space;
      }
      input.insert(input.end(), replaced.rbegin(), replaced.rend());
    }
    return output;
  }

  /// The standard leaves open where such a macro stops being expanded.
  void refuse_recursion(const ExpandedToken& name) {
    for (const Expansion* outer = name.from; outer != nullptr; outer = outer->outer) {
      spend(1);
      if (outer->macro == name.text) {
        throw Untrackable(concat("the macro ", name.text, " in a header's name refers to itself"));
      }
    }
  }

  /// A wrong number of arguments is an error to the compiler, so any result will do then.
  std::vector<Tokens> take_arguments(const Definition& definition, Tokens& input) {
    std::vector<Tokens> arguments(1);
    input.pop_back();
    for (int open = 1; !input.empty(); input.pop_back()) {
      spend(1);
      const ExpandedToken& token = input.back();
      open += static_cast<int>(token.text == "(") - static_cast<int>(token.text == ")");
      if (open == 0) {
        input.pop_back();
        break;
      }
      if (open == 1 && token.text == "," &&
          (!definition.is_variadic || arguments.size() < definition.parameters.size())) {
        arguments.emplace_back();
      } else {
        arguments.back().push_back(token);
      }
    }
    spend(definition.parameters.size());
    arguments.resize(definition.parameters.size());
    return arguments;
  }

  Tokens substitute(const Definition& definition, const std::vector<Tokens>& arguments, int depth) {
    const std::vector<Token>& body = definition.body;
    const auto argument_at = [&](std::size_t index) -> const Tokens* {
      const auto found = index < body.size() ? definition.parameters.find(body[index].text)
                                             : definition.parameters.end();
      return found != definition.parameters.end() ? &arguments[found->second] : nullptr;
    };
    Tokens result;
    bool is_pasting = false;
    bool has_left_operand = false;
    bool follows_space = false;
    for (std::size_t index = 0; index < body.size(); ++index) {
      const Token& token = body[index];
      if (token.text == "__VA_OPT__" ||
          (token.is_paste() && index > 0 && body[index - 1].text == ",")) {
        throw Untrackable("a macro in a header's name has optional arguments");
      }
      if (token.is_paste()) {
        is_pasting = true;
        continue;
      }
      follows_space |= token.follows_space && !is_pasting;
      Tokens piece = {{token}};
      if (token.is_hash() && argument_at(index + 1) != nullptr) {
        piece = {
            {{Token::Literal, keep(concat('"', spelling_of(*argument_at(++index), true), '"'))}}};
      } else if (const Tokens* argument = argument_at(index)) {
        const bool is_operand =
            is_pasting || (index + 1 < body.size() && body[index + 1].is_paste());
        piece = is_operand ? *argument : expand(*argument, depth + 1);
      }
      spend(1 + piece.size());
      const bool joins = std::exchange(is_pasting, false) && has_left_operand;
      has_left_operand = joins || !piece.empty();
      if (!piece.empty() && joins) {
        piece.front() = pasted(result.back(), piece.front());
        result.pop_back();
      } else if (!piece.empty()) {
        piece.front().follows_space = std::exchange(follows_space, false);
      }
      result.insert(result.end(), piece.begin(), piece.end());
    }
    return result;
  }

  ExpandedToken pasted(const ExpandedToken& left, const ExpandedToken& right) {
    const std::string first = spelling_of(left);
    const std::string_view text = keep(first + spelling_of(right));
    const Token token = Lexer(text).next();
    return {{token.text == text ? token.kind : Token::Other, text, left.follows_space}};
  }

  /// Returns the text that a token adds to a name. The compiler may have defined a free word: PoCL
  /// puts "_cl_" before the names of built-in functions, and "linux" or an extension stands for 1.
  /// One word of each directive is tried in those ways.
  std::string spelling_of(const ExpandedToken& token) {
    const Predefined predefined = token.is_free ? how_predefined(token.text) : Predefined::No;
    if (predefined == Predefined::Reserved) {
      if (token.text.starts_with("__") && token.text.ends_with("__")) {
        throw Untrackable(describe_reserved_word(token.text));
      }
      reserved_word_ = token.text;
    }
    found_.has_free_words |= token.is_free;
    if (predefined != Predefined::No && !has_replaced_word_ && choices_.choose(2) == 1) {
      has_replaced_word_ = true;
      const bool is_flag = predefined == Predefined::Reserved || token.text == "linux" ||
                           token.text == "unix" || token.text == "true" ||
                           token.text.starts_with("cl_");
      return is_flag ? "1" : concat("_cl_", token.text);
    }
    return std::string(token.text);
  }

  std::string spelling_of(std::span<const ExpandedToken> tokens, bool is_for_string) {
    std::string text;
    for (const ExpandedToken& token : tokens) {
      spend(token.text.size());
      if (token.follows_space && (&token != tokens.data() || !is_for_string)) {
        text += ' ';
      }
      for (const char next : spelling_of(token)) {
        const bool is_escaped =
            is_for_string && token.kind == Token::Literal && (next == '"' || next == '\\');
        text.append(is_escaped ? 1 : 0, '\\').push_back(next);
      }
    }
    return text;
  }

  void add_name(std::string name) {
    if (!reserved_word_.empty() && !has_replaced_word_) {
      found_.with_reserved_word.emplace(name, reserved_word_);
    }
    found_.names.insert(std::move(name));
  }

  /// Takes the name with which the tokens begin. Anything else is an error to the compiler, so it
  /// must have come from a choice that the compiler does not make.
  void take_name(std::span<const ExpandedToken> tokens) {
    if (tokens.empty()) {
      return;
    }
    const std::string_view first = tokens.front().text;
    if (first.size() > 2 && first.front() == '"' && first.back() == '"') {
      add_name(std::string(first.substr(1, first.size() - 2)));
    } else if (first == "<") {
      spend(tokens.size());
      const auto close = std::ranges::find(tokens, ">", &Token::text);
      add_name(spelling_of({tokens.begin() + 1, close}, false));
    } else if (tokens.front().is_unusual()) {
      throw Untrackable("it has an unusual character in a directive");
    } else if (tokens.front().is_free && how_predefined(first) == Predefined::Reserved) {
      throw Untrackable(describe_reserved_word(first));
    }
  }

  const MacroTable& macros_;
  Choices& choices_;
  std::size_t& steps_left_;
  ComputedNames& found_;
  std::map<std::string_view, std::optional<Definition>> chosen_;
  std::deque<Expansion> expansions_;
  std::deque<std::string> texts_;
  bool has_replaced_word_ = false;
  std::string reserved_word_;
};

} // namespace

std::string describe_reserved_word(std::string_view word) {
  return concat("a header's name depends on what the compiler means by ", word);
}

ComputedNames compute_names(const Passage& directive, const MacroTable& macros,
                            std::size_t& steps_left) {
  ComputedNames found;
  Choices choices;
  do {
    Expander(macros, choices, steps_left, found).run(directive);
  } while (choices.advance());
  found.names.erase("");
  return found;
}

} // namespace syclcache
