#include "source/macros.hpp"

#include "source/lexer.hpp"

#include <algorithm>

namespace syclcache {
namespace {

// These cover the macros of Clang's, Intel's, PoCL's and NVIDIA's built-in headers.
constexpr std::string_view reserved_prefixes[] = {
    "ATOMIC_", "CLANG_",   "CLK_", "CL_",   "DBL_", "DECL_", "FLT_",  "FP_",          "GPU_",
    "HALF_",   "HUGE_VAL", "IMG_", "LLVM_", "M_",   "NVCL_", "POCL_", "WG_BROADCAST_"};
constexpr std::string_view reserved_suffixes[] = {"_MAX", "_MIN"};
constexpr std::string_view reserved_names[] = {"CHAR_BIT",
                                               "GEN_ADDR",
                                               "INFINITY",
                                               "INTTYPE",
                                               "INT_FLOAT_UNION",
                                               "LONG_DOUBLE_UNION",
                                               "MAXFLOAT",
                                               "MAX_WORK_DIM",
                                               "NAMED_BARRIER_STRUCT_TYPE",
                                               "NAN",
                                               "NULL"};

bool is_lower_case(char letter) {
  return letter >= 'a' && letter <= 'z';
}

} // namespace

Predefined how_predefined(std::string_view name) {
  if (name.starts_with('_')) {
    if (std::ranges::count(macros_of_other_languages, name) > 0) {
      return Predefined::No;
    }
    return name.size() > 1 && is_lower_case(name[1]) ? Predefined::LowerCase : Predefined::Reserved;
  }
  if (!name.empty() && is_lower_case(name.front())) {
    return Predefined::LowerCase;
  }
  const auto starts = [name](std::string_view prefix) { return name.starts_with(prefix); };
  const auto ends = [name](std::string_view suffix) { return name.ends_with(suffix); };
  return std::ranges::any_of(reserved_prefixes, starts) ||
                 std::ranges::any_of(reserved_suffixes, ends) ||
                 std::ranges::find(reserved_names, name) != std::end(reserved_names)
             ? Predefined::Reserved
             : Predefined::No;
}

void MacroTable::add(const Passage& passage) {
  if (passage.macro.empty()) {
    return;
  }
  if (passage.kind == Passage::Undefine) {
    given_.erase(passage.macro);
  } else if (passage.kind == Passage::Define &&
             known_.emplace(passage.macro.data(), passage.macro.size() + passage.text.size())
                 .second) {
    definitions_[passage.macro].push_back(passage.text);
  }
}

std::span<const std::string_view> MacroTable::definitions_of(std::string_view name) const {
  const auto found = definitions_.find(name);
  return found != definitions_.end() ? found->second : std::span<const std::string_view>();
}

std::unordered_map<std::string_view, std::string_view>
MacroTable::leading_to(std::span<const std::string_view> names) const {
  std::unordered_map<std::string_view, std::string_view> found;
  if (names.empty()) {
    return found;
  }
  for (const std::string_view name : names) {
    found.emplace(name, name);
  }
  std::unordered_map<std::string_view, std::vector<std::string_view>> users;
  for (const auto& [macro, definitions] : definitions_) {
    for (const std::string_view definition : definitions) {
      for (const Token& token : tokens_of(definition)) {
        if (token.kind == Token::Word &&
            (found.contains(token.text) || definitions_.contains(token.text))) {
          users[token.text].push_back(macro);
        }
      }
    }
  }
  std::vector<std::string_view> pending(names.begin(), names.end());
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    const std::string_view origin = found.at(name);
    for (const std::string_view user : users[name]) {
      if (found.emplace(user, origin).second) {
        pending.push_back(user);
      }
    }
  }
  return found;
}

} // namespace syclcache
