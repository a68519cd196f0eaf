#include "completion/values.hpp"

#include "completion/shells.hpp"
#include "intel/targets.hpp"
#include "key/key.hpp"
#include "options/cache_options.hpp"

namespace syclcache::cli {
namespace {

using Kind = Values::Kind;

template <class Items>
std::string names_of(const Items& items) {
  std::vector<std::string> names;
  for (const auto& item : items) {
    names.emplace_back(item.name);
  }
  return join(names, " ");
}

Values values_called(std::string_view name) {
  if (name == "DIR" || name == "URL" || name == "URL KEY") {
    return {Kind::Folder};
  }
  if (name == "FILE" || name == "PACK" || name == "PATH" || name == "INPUT") {
    return {Kind::File};
  }
  if (name == "API") {
    return {Kind::Word, concat(name_of(Api::OpenCl), ' ', name_of(Api::LevelZero))};
  }
  if (name == "KIND") {
    return {Kind::Word, join(layout_names(), " ")};
  }
  if (name == "SHELL") {
    return {Kind::Word, names_of(shells)};
  }
  return {};
}

} // namespace

Values values_of(const Option& option) {
  if (option.name == "--target") {
    const bool is_list = option.value_name.find(',') != std::string_view::npos;
    const bool takes_native = option.help.find("native") != std::string_view::npos;
    return {is_list ? Kind::WordList : Kind::Word,
            concat(names_of(all_targets()), takes_native ? " native" : "")};
  }
  if (option.value_name == "ORDER") {
    // Its help is the list of them.
    return {Kind::Word, join(split(option.help, ", "), " ")};
  }
  return values_called(option.value_name);
}

Values operands_of(const Verb& verb) {
  if (verb.operands == Operands::Command) {
    return {Kind::Command};
  }
  return values_called(join(split(verb.operand_names, "[]."), ""));
}

std::vector<std::string> spellings_of(const Option& option) {
  return split(concat(option.name, ' ', option.alias), " ");
}

} // namespace syclcache::cli
