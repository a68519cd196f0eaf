#include "cli/help.hpp"

#include <algorithm>

namespace syclcache::cli {
namespace {

std::string spelling_of(const Option& option) {
  return concat(option.name, option.value_name.empty() ? "" : " ", option.value_name);
}

using Definitions = std::vector<std::pair<std::string, std::string_view>>;

std::string aligned(const Definitions& definitions) {
  std::size_t width = 0;
  for (const auto& [term, meaning] : definitions) {
    width = std::max(width, term.size());
  }
  std::string text;
  for (const auto& [term, meaning] : definitions) {
    text += concat("  ", term, std::string(width - term.size() + 2, ' '), meaning, '\n');
  }
  return text;
}

} // namespace

std::vector<Option> options_of(const Verb& verb) {
  std::vector<Option> options = verb.options;
  options.push_back({"--dir", "DIR", "The cache's root, instead of the configured one"});
  options.push_back({"--help", "", "Print this help", "-h"});
  return options;
}

std::string usage_of(const Verb& verb) {
  std::string usage = concat("syclcache ", verb.name);
  for (const Option& option : options_of(verb)) {
    if (option.name != "--help") {
      usage += concat(" [", spelling_of(option), ']');
    }
  }
  return concat(usage, verb.operand_names.empty() ? "" : " ", verb.operand_names);
}

std::string help_for(const Verb& verb) {
  Definitions options;
  for (const Option& option : options_of(verb)) {
    options.emplace_back(
        concat(spelling_of(option), option.alias.empty() ? "" : ", ", option.alias), option.help);
  }
  std::string text = concat("Usage: syclcache ", verb.name, " [OPTION...]",
                            verb.operand_names.empty() ? "" : " ", verb.operand_names, "\n\n",
                            verb.summary, ".\n\nOptions:\n", aligned(options), "\nExamples:\n");
  for (const std::string_view example : verb.examples) {
    text += concat("  ", example, '\n');
  }
  return text;
}

std::string general_help(std::span<const Verb> verbs) {
  Definitions summaries;
  for (const Verb& verb : verbs) {
    summaries.emplace_back(verb.name, verb.summary);
  }
  return concat("Usage: syclcache [--dir DIR] VERB [OPTION...]\n"
                "       syclcache --help | --version\n\n"
                "A compiler cache for SYCL, OpenCL and Level Zero device code.\n\nVerbs:\n",
                aligned(summaries),
                "\nExamples:\n  syclcache run -- ./my-program\n  syclcache stats\n\n"
                "'syclcache VERB --help' and 'man syclcache' say more.\n");
}

} // namespace syclcache::cli
