#include "source/translation_unit.hpp"

#include "os/text.hpp"
#include "source/conditions.hpp"
#include "source/lexer.hpp"
#include "source/untrackable.hpp"

#include <algorithm>

namespace syclcache {
namespace {

/// The title of an option's text, which has no line numbers.
constexpr std::string_view option_title = "a -D option";

/// The work that one build's computed names may take, in tokens and bytes.
constexpr std::size_t max_steps = 8'000'000;

/// How often a header with a computed name may lead to another. Each time, all texts are gone over.
constexpr int max_rounds = 32;

using Words = std::unordered_set<std::string_view>;

/// Returns the directive that "-D NAME=VALUE" stands for.
std::string as_directive(std::string_view definition) {
  const std::size_t equals = definition.find('=');
  return concat("#define ", definition.substr(0, equals), ' ',
                equals == std::string_view::npos ? "1" : definition.substr(equals + 1));
}

bool is_condition(const Passage& passage) {
  return passage.kind == Passage::If || passage.kind == Passage::ElseIf;
}

/// Returns the first word of the passage that is among the keys, or an empty view.
std::string_view find_word(const Passage& passage,
                           const std::unordered_map<std::string_view, std::string_view>& words) {
  std::string_view operator_before;
  Lexer lexer(passage.text);
  for (Token token = lexer.next(); token.kind != Token::End; token = lexer.next()) {
    if (token.kind == Token::Word && words.contains(token.text) &&
        (operator_before != "defined" || !is_condition(passage))) {
      return token.text;
    }
    operator_before = token.text == "(" ? operator_before : token.text;
  }
  return {};
}

void collect_words(const Passage& passage, Words& words) {
  Lexer lexer(passage.text);
  for (Token token = lexer.next(); token.kind != Token::End; token = lexer.next()) {
    if (token.kind == Token::Word || token.kind == Token::Number) {
      words.insert(token.text);
    }
  }
}

/// Returns whether "##" could make the name from two or more of the words. Digits can always be
/// had, from __LINE__ for example.
bool can_be_pasted(std::string_view name, const Words& words) {
  constexpr std::size_t max_size = 128;
  if (name.size() > max_size) {
    return true;
  }
  std::vector<bool> is_reached(name.size() + 1);
  is_reached[0] = true;
  for (std::size_t start = 0; start < name.size(); ++start) {
    for (std::size_t end = start + 1; is_reached[start] && end <= name.size(); ++end) {
      const std::string_view piece = name.substr(start, end - start);
      if (piece != name && (words.contains(piece) || parse_unsigned(piece))) {
        is_reached[end] = true;
      }
    }
  }
  return is_reached.back();
}

} // namespace

/// Finds the passages that a compiler may act on, and then looks in those for what cannot be
/// tracked.
class TranslationUnit::Check {
public:
  Check(const TranslationUnit& unit, const Found& found, std::span<const std::string> forced_names)
      : unit_(unit), found_(found), forced_names_(forced_names),
        macros_(unit.options_.certain_macros) {
    unit.for_each_reading([&](const Text& text, const ScannedText& reading) {
      live_.push_back({&text, &reading, std::vector(reading.passages.size(), true)});
    });
    // Each round drops the definitions in what has turned out to be skipped, and so may find more.
    // The result of every round is safe to use.
    for (int round = 0; round < 3; ++round) {
      collect_macros();
      find_live_passages();
    }
    collect_macros();
  }

  void run() {
    for (const LiveReading& live : live_) {
      if (!live.reading->doubt.empty()) {
        refuse(live, live.reading->doubt, live.reading->place_of_doubt);
      }
      check_computed_names(live);
      check_hazards(live);
    }
    const auto tainted = macros_.leading_to(hazardous_macros_);
    if (!tainted.empty()) {
      for_each_use([&](const LiveReading& live, const Passage& passage) {
        if (const std::string_view word = find_word(passage, tainted); !word.empty()) {
          const auto [owner, hazard] = hazard_of_.at(tainted.at(word));
          throw Untrackable(concat(message(*owner, describe_hazard(hazard), hazard), ", and ",
                                   live.text->title, " uses that through the macro ", word));
        }
      });
    }
    check_pasting(tainted);
  }

private:
  struct LiveReading {
    const Text* text;
    const ScannedText* reading;
    std::vector<bool> is_live;
  };

  static std::string message(const LiveReading& live, std::string_view why,
                             std::string_view place) {
    const std::string& title = live.text->title;
    return concat(title, " cannot be tracked: ", why,
                  title == option_title ? "" : concat(" in line ", live.reading->line_of(place)));
  }

  [[noreturn]] static void refuse(const LiveReading& live, std::string_view why,
                                  std::string_view place) {
    throw Untrackable(message(live, why, place));
  }

  template <class Visit>
  static void for_each_passage(const LiveReading& live, Visit visit) {
    for (std::size_t index = 0; index < live.is_live.size(); ++index) {
      if (live.is_live[index]) {
        visit(live.reading->passages[index]);
      }
    }
  }

  /// Returns whether the compiler expands the macros in the passage when it comes to it.
  static bool is_use(const LiveReading& live, const Passage& passage) {
    return passage.kind == Passage::Code || is_condition(passage) ||
           (passage.kind == Passage::Include && passage.computes_name) ||
           live.reading->has_unsure_structure;
  }

  template <class Visit>
  void for_each_use(Visit visit) const {
    for (const LiveReading& live : live_) {
      for_each_passage(live, [&](const Passage& passage) {
        if (is_use(live, passage)) {
          visit(live, passage);
        }
      });
    }
  }

  void collect_macros() {
    macros_ = MacroTable(unit_.options_.certain_macros);
    for (const LiveReading& live : live_) {
      for_each_passage(live, [&](const Passage& passage) { macros_.add(passage); });
    }
  }

  void find_live_passages() {
    std::deque<const Text*> pending(unit_.roots_.begin(), unit_.roots_.end());
    std::set<std::string_view> names;
    const auto reach = [&](std::string_view name) {
      if (names.insert(name).second) {
        const auto [first, last] = found_.equal_range(name);
        std::for_each(first, last, [&](const auto& item) { pending.push_back(item.second); });
      }
    };
    std::ranges::for_each(forced_names_, reach);
    Conditions conditions(macros_);
    std::set<const Text*> seen;
    for (live_.clear(); !pending.empty(); pending.pop_front()) {
      const Text* text = pending.front();
      if (!seen.insert(text).second) {
        continue;
      }
      for (const ScannedText& reading : text->readings) {
        const LiveReading& live =
            live_.emplace_back(LiveReading{text, &reading, conditions.live_passages(reading)});
        for (const Mention& include : reading.includes) {
          if (live.is_live[include.passage]) {
            reach(include.text);
          }
        }
        for_each_passage(live, [&](const Passage& passage) {
          if (const auto known = unit_.computed_.find(&passage); known != unit_.computed_.end()) {
            std::ranges::for_each(known->second.result.names, reach);
          }
        });
      }
    }
  }

  void check_computed_names(const LiveReading& live) const {
    for_each_passage(live, [&](const Passage& passage) {
      const auto known = unit_.computed_.find(&passage);
      if (known == unit_.computed_.end()) {
        return;
      }
      const auto& [result, why_unknown] = known->second;
      if (!why_unknown.empty()) {
        refuse(live, why_unknown, passage.text);
      }
      for (const auto& [name, word] : result.with_reserved_word) {
        if (!found_.contains(name)) {
          refuse(live, describe_reserved_word(word), passage.text);
        }
      }
      // If the build succeeds all the same, the compiler may have defined one of the words.
      const auto exists = [&](const std::string& name) { return found_.contains(name); };
      if (passage.kind == Passage::Include && result.has_free_words && !result.names.empty() &&
          std::ranges::none_of(result.names, exists)) {
        refuse(live, "it computes the name of a header that does not exist", passage.text);
      }
    });
  }

  void check_hazards(const LiveReading& live) {
    for (const Mention& hazard : live.reading->hazards) {
      const Passage& passage = live.reading->passages[hazard.passage];
      if (!live.is_live[hazard.passage] || macros_.is_always_defined(hazard.text)) {
        continue;
      }
      if (is_use(live, passage)) {
        refuse(live, describe_hazard(hazard.text), hazard.text);
      }
      if (passage.kind == Passage::Define &&
          hazard_of_.try_emplace(passage.macro, &live, hazard.text).second) {
        hazardous_macros_.push_back(passage.macro);
      }
    }
  }

  /// A word that "##" makes is seen by none of the other checks.
  void check_pasting(const std::unordered_map<std::string_view, std::string_view>& tainted) const {
    if (!unit_.any_reading(&ScannedText::pastes)) {
      return;
    }
    std::set<std::string_view> names;
    if (unit_.any_reading(&ScannedText::has_fragment)) {
      names.insert(untracked_words.begin(), untracked_words.end());
      names.insert(probe_words.begin(), probe_words.end());
    }
    for (const auto& group : {tainted, unit_.probing_macros(macros_)}) {
      for (const auto& [name, origin] : group) {
        names.insert(name);
      }
    }
    if (names.empty()) {
      return;
    }
    Words words;
    for (const LiveReading& live : live_) {
      for_each_passage(live, [&](const Passage& passage) { collect_words(passage, words); });
    }
    for (const std::string_view name : names) {
      if (can_be_pasted(name, words)) {
        throw Untrackable(
            concat("the source cannot be tracked: its macros may paste ", name, " together"));
      }
    }
  }

  const TranslationUnit& unit_;
  const Found& found_;
  std::span<const std::string> forced_names_;
  MacroTable macros_;
  std::deque<LiveReading> live_;
  std::vector<std::string_view> hazardous_macros_;
  std::unordered_map<std::string_view, std::pair<const LiveReading*, std::string_view>> hazard_of_;
};

TranslationUnit::TranslationUnit(const IncludeOptions& options)
    : options_(options), macros_(options.certain_macros), steps_left_(max_steps) {
  for (const std::string& definition : options.definitions) {
    add(Image::borrowing(ImageFormat::Source, as_directive(definition)), option_title, true);
  }
}

template <class Visit>
void TranslationUnit::for_each_reading(Visit visit) const {
  for (const Text& text : texts_) {
    for (const ScannedText& reading : text.readings) {
      visit(text, reading);
    }
  }
}

bool TranslationUnit::any_reading(bool ScannedText::* flag) const {
  return std::ranges::any_of(
      texts_, [flag](const Text& text) { return std::ranges::any_of(text.readings, flag); });
}

const TranslationUnit::Text& TranslationUnit::add(const Image& content, std::string_view title,
                                                  bool is_root) {
  Text*& text = by_content_[content.digest()];
  if (text == nullptr) {
    text = &texts_.emplace_back(title, content.bytes());
    for (const ScannedText& reading : text->readings) {
      for (const Mention& include : reading.includes) {
        text->names.emplace_back(include.text);
      }
      for (const Passage& passage : reading.passages) {
        computes_names_ |= passage.computes_name;
        if (passage.computes_name && passage.kind == Passage::Define) {
          probes_.push_back(passage.macro);
        }
      }
    }
  }
  if (is_root) {
    roots_.push_back(text);
  }
  return *text;
}

std::unordered_map<std::string_view, std::string_view>
TranslationUnit::probing_macros(const MacroTable& macros) const {
  return macros.leading_to(probes_);
}

bool TranslationUnit::compute_names() {
  if (!computes_names_ || texts_in_table_ == texts_.size()) {
    return false;
  }
  if (++rounds_ > max_rounds) {
    throw Untrackable("the source cannot be tracked: too many headers compute each other's names");
  }
  for (; texts_in_table_ < texts_.size(); ++texts_in_table_) {
    for (const ScannedText& reading : texts_[texts_in_table_].readings) {
      has_unusual_macro_ |= reading.has_unusual_macro;
      for (const Passage& passage : reading.passages) {
        macros_.add(passage);
      }
    }
  }
  const auto probing = probing_macros(macros_);
  bool has_new_names = false;
  for (Text& text : texts_) {
    for (const ScannedText& reading : text.readings) {
      for (const Passage& passage : reading.passages) {
        const bool probes =
            is_condition(passage) &&
            (passage.computes_name || (!probing.empty() && !find_word(passage, probing).empty()));
        if (probes || (passage.kind == Passage::Include && passage.computes_name)) {
          has_new_names |= compute(passage, text);
        }
      }
    }
  }
  return has_new_names;
}

bool TranslationUnit::compute(const Passage& directive, Text& text) {
  Computed& known = computed_[&directive];
  const std::size_t count = text.names.size();
  try {
    if (has_unusual_macro_) {
      throw Untrackable("it computes a header's name, and a macro has an unusual character");
    }
    const ComputedNames now = syclcache::compute_names(directive, macros_, steps_left_);
    known.result.has_free_words |= now.has_free_words;
    known.result.with_reserved_word.insert(now.with_reserved_word.begin(),
                                           now.with_reserved_word.end());
    for (const std::string& name : now.names) {
      if (known.result.names.insert(name).second) {
        text.names.push_back(name);
      }
    }
  } catch (const Untrackable& reason) {
    known.why_unknown = reason.what();
  }
  return text.names.size() != count;
}

void TranslationUnit::check(const Found& found, std::span<const std::string> forced_names) const {
  bool is_plain = !computes_names_ &&
                  !(any_reading(&ScannedText::pastes) && any_reading(&ScannedText::has_fragment));
  for_each_reading([&](const Text&, const ScannedText& reading) {
    is_plain &= reading.doubt.empty() && reading.hazards.empty();
  });
  if (!is_plain) {
    Check(*this, found, forced_names).run();
  }
}

bool TranslationUnit::uses_paths() const {
  if (any_reading(&ScannedText::uses_own_path)) {
    return true;
  }
  if (!any_reading(&ScannedText::pastes) || !any_reading(&ScannedText::has_fragment)) {
    return false;
  }
  Words words;
  for_each_reading([&](const Text&, const ScannedText& reading) {
    for (const Passage& passage : reading.passages) {
      collect_words(passage, words);
    }
  });
  return std::ranges::any_of(path_words,
                             [&](std::string_view name) { return can_be_pasted(name, words); });
}

} // namespace syclcache
