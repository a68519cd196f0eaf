#include "options.hpp"

#include <fstream>
#include <iterator>
#include <map>
#include <stdexcept>
#include <utility>

namespace {

constexpr char usage[] = R"(usage: CLIENT [OPTION...] FILE...
Creates a module of each file, and prints all that the driver says about it.
  --flags TEXT             build flags for the next file
  --constant ID=VALUE      a 32-bit specialization constant for the next file
  --native                 the files are native binaries
  --source                 the files are OpenCL C
  --unterminated           the same, with a size that counts no NUL, as oneDNN gives it
  --base-flags TEXT        the flags of a link's base descriptor
  --link                   makes one module of all the files
  --dynamic-link           links the modules after creating them
  --unknown-extension      chains a structure that no driver knows
  --all-devices            does it all on each device and sub-device, not only the first
  --no-log                 asks for no build log
  --kernel NAME            creates only this kernel, and asks nothing else
  --global NAME            looks for a variable in each module
  --function NAME          looks for a function in each module
  --save FILE              writes the last module's native binary
  --set-before NAME=VALUE  sets a variable just before initialising the driver
  --set-after NAME=VALUE   sets one just after
  --enter FOLDER           changes the working folder just after
  --time                   prints how long each creation took)";

} // namespace

Options parse_options(int argc, char** argv) {
  Options options;
  Input next;
  const std::map<std::string, bool*> switches = {
      {"--native", &options.native},
      {"--source", &options.source},
      {"--unterminated", &options.unterminated},
      {"--link", &options.static_link},
      {"--dynamic-link", &options.dynamic_link},
      {"--unknown-extension", &options.unknown_extension},
      {"--all-devices", &options.all_devices},
      {"--no-log", &options.no_log},
      {"--time", &options.timed}};
  const std::map<std::string, std::string*> texts = {{"--flags", &next.flags},
                                                     {"--base-flags", &options.base_flags},
                                                     {"--kernel", &options.kernel},
                                                     {"--global", &options.global},
                                                     {"--function", &options.function},
                                                     {"--save", &options.save},
                                                     {"--set-before", &options.set_before},
                                                     {"--set-after", &options.set_after},
                                                     {"--enter", &options.enter}};
  for (int index = 1; index < argc; ++index) {
    const std::string word = argv[index];
    if (switches.contains(word)) {
      *switches.at(word) = true;
    } else if (texts.contains(word) && index + 1 < argc) {
      *texts.at(word) = argv[++index];
    } else if (word == "--constant" && index + 1 < argc) {
      const std::string constant = argv[++index];
      next.constant_ids.push_back(std::stoi(constant));
      next.constant_values.push_back(std::stoi(constant.substr(constant.find('=') + 1)));
    } else if (std::ifstream file{word, std::ios::binary}) {
      next.bytes.assign(std::istreambuf_iterator<char>(file), {});
      options.inputs.push_back(std::exchange(next, {}));
    } else {
      throw std::runtime_error(word + " is no option and no file\n" + usage);
    }
  }
  if (options.inputs.empty()) {
    throw std::runtime_error(usage);
  }
  return options;
}
