#pragma once

#include <map>
#include <sstream>
#include <string>
#include <vector>

/// One line of a script: `[NAME =] VERB [OPERAND | SETTING=VALUE]...`.
struct Step {
  explicit Step(const std::string& line) {
    std::istringstream words(line);
    words >> verb;
    for (std::string word; words >> word;) {
      const std::size_t equals = word.find('=');
      if (word == "=") {
        name = verb;
        words >> verb;
      } else if (equals == std::string::npos) {
        operands.push_back(word);
      } else {
        settings[word.substr(0, equals)] = word.substr(equals + 1);
      }
    }
  }

  /// Empty if it is not given.
  std::string operator[](const std::string& setting) const {
    const auto found = settings.find(setting);
    return found != settings.end() ? found->second : "";
  }

  /// The items of a value, which are separated by commas.
  std::vector<std::string> list(const std::string& setting) const {
    std::vector<std::string> items;
    std::istringstream text((*this)[setting]);
    for (std::string item; std::getline(text, item, ',');) {
      items.push_back(item);
    }
    return items;
  }

  std::string name;
  std::string verb;
  std::vector<std::string> operands;
  std::map<std::string, std::string> settings;
};
