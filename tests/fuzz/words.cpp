// What users type and servers answer. The first line of the input says which parser gets the rest.
// Nothing here makes a request.
#include "admin/kernel_names.hpp"
#include "config/config_file.hpp"
#include "config/paths.hpp"
#include "config/settings.hpp"
#include "config/units.hpp"
#include "fuzz/harness/scratch.hpp"
#include "fuzz/harness/target.hpp"
#include "intel/code_settings.hpp"
#include "intel/targets.hpp"
#include "os/text.hpp"
#include "precompile/inputs.hpp"
#include "precompile/jobs.hpp"
#include "transfer/remote/address.hpp"
#include "transfer/remote/listing.hpp"
#include "transfer/remote/remote.hpp"

#include <algorithm>

namespace syclcache::fuzz {
namespace {

template <class Parse>
auto if_valid(const Parse& parse) {
  return attempt<InvalidValue>(parse);
}

void fuzz_units(std::string_view text) {
  if (const auto size = if_valid([&] { return parse_size(text); })) {
    expect(*size <= INT64_MAX, "a size fits a signed integer");
    const auto rounded = if_valid([&] { return parse_size(format_size(*size)); });
    expect(!rounded || std::max(*size, *rounded) - std::min(*size, *rounded) <= *size / 16,
           "a size is printed nearly as it is");
  }
  if (const auto duration = if_valid([&] { return parse_duration(text); })) {
    expect(duration->count() >= 0 && !format_duration(*duration).empty(), "no time is negative");
  }
  if (const auto share = if_valid([&] { return parse_share(text); })) {
    expect(share->number >= 1 && share->number <= share->count, "a share is one of the shares");
  }
}

void fuzz_setting(std::string_view text) {
  const std::string_view name = take_until(text, '=');
  const os::Environment environment{{"HOME", "/home"}};
  for (const SettingInfo& setting : settings_table()) {
    Settings settings;
    const auto assign = [&](std::string_view value) {
      setting.assign(settings, {std::string(value), "a file", "/", true}, environment);
    };
    if (setting.name == name && accepts<InvalidValue>([&] { assign(text); })) {
      expect(accepts<InvalidValue>([&] { assign(escaped_path(setting.print(settings))); }),
             "a setting is printed in a form that is accepted");
    }
  }
}

void fuzz_config_file(std::string_view text) {
  const std::string path = scratch_file("config.toml", concat(text, "\nlog = 'last'"));
  const auto lines = if_valid([&] { return read_config_file(path); });
  expect(!lines || (!lines->empty() && lines->back().value == "last"),
         "no line of a config file takes the last one with it");
}

void fuzz_constant(std::string_view text) {
  const std::vector<std::string> assignments = split(text, "\n");
  for (const auto& [id, value] : if_valid([&] {
                                   return parse_constant_assignments(assignments);
                                 }).value_or(ConstantTexts())) {
    const ConstantDeclaration declaration{static_cast<ScalarKind>(id % 3), 1 + id / 3 % 9};
    const std::string& word = value;
    const auto bytes = if_valid([&] { return encode_constant(word, declaration); });
    expect(!bytes || bytes->size() == declaration.size, "a value has its constant's size");
  }
}

void fuzz_name(std::string_view text) {
  const std::string shown = printable(text);
  expect(printable(shown) == shown &&
             std::ranges::none_of(shown, [](char next) { return next >= 0 && next < ' '; }),
         "printable text has no control characters");
  expect(admin::abbreviate_kernel(shown, shown.size()) == shown &&
             admin::abbreviate_kernel(shown, 8).size() <= 4 * shown.size(),
         "a name is abbreviated only if it is too long");
  if (const Target* target = target_named(text)) {
    expect(&parse_target(target->name) == target, "a target has its own name");
  } else if (text.size() < 4) {
    // The search for a similar name is too slow to be made for every input.
    expect(!accepts<std::invalid_argument>([&] { parse_target(text); }), "no other name is taken");
  }
  if (transfer::GroupChoice().wants(text)) {
    expect(text.find_first_of("/%") == std::string_view::npos &&
               text.find("..") == std::string_view::npos,
           "a group is the name of one folder");
  }
}

void fuzz_driver_config(std::string_view text) {
  scratch_file("neo.config", text);
  const os::Environment lines = read_driver_config(DriverFamily::IntelGpu, scratch_folder());
  for (const auto& [name, value] : code_settings(DriverFamily::IntelGpu, lines, {}).values) {
    expect(is_code_variable(name, {}) && lines.at(name) == value,
           "a key has only the file's lines");
  }
}

void fuzz_url(std::string_view text) {
  using namespace transfer;
  expect(url_unescaped(url_escaped(text, Slashes::Keep)) == text, "escapes read back");
  if (const auto address = if_valid([&] { return parse_address(text); })) {
    expect(address->path.starts_with('/') && address->path.ends_with('/') &&
               address->path.find("/../") == std::string::npos,
           "a path names a folder, and leads nowhere else");
    const auto shown = if_valid([&] { return parse_address(address->shown()); });
    expect(!shown ||
               (shown->user.empty() && shown->password.empty() && shown->path == address->path),
           "what is shown is the same folder, without credentials");
  }
}

void fuzz_credentials(std::string_view text) {
  const std::string path = scratch_file("credentials", text);
  const os::Environment environment{{"AWS_SHARED_CREDENTIALS_FILE", path},
                                    {"SYCLCACHE_HTTP_CREDENTIALS_FILE", path}};
  std::string in_headers;
  if (const auto aws = if_valid([&] { return transfer::aws_credentials(environment); })) {
    in_headers += aws->key_id + aws->session_token;
  }
  if (const auto web = if_valid([&] { return transfer::web_credentials({}, environment); })) {
    in_headers += web->token;
  }
  expect(in_headers.find_first_of(std::string_view("\r\n\0", 3)) == std::string::npos,
         "credentials cannot end a header");
}

template <class Reader>
std::optional<std::vector<std::string>> names_in(std::string_view body, std::size_t piece_size) {
  std::vector<std::string> names;
  const transfer::NameVisitor visit = [&names](const transfer::RemoteName& file) {
    expect(file.name.find('/') == std::string_view::npos && file.modified >= os::Time(),
           "a name stays in its folder, and no time is negative");
    names.emplace_back(file.name);
  };
  Reader reader(visit);
  return attempt([&] {
    reader.receiver().begin();
    for (std::size_t start = 0; start < body.size(); start += piece_size) {
      reader.receiver().take(body.substr(start, piece_size));
    }
    reader.finish();
    return names;
  });
}

template <class Reader>
void fuzz_listing(std::string_view body) {
  const auto whole = names_in<Reader>(body, body.size());
  const auto in_pieces = names_in<Reader>(body, 61);
  expect(!whole || !in_pieces || whole == in_pieces, "a listing does not depend on how it arrives");
}

void fuzz_words(std::string_view input) {
  dispatch(input, {{"units", fuzz_units},
                   {"setting", fuzz_setting},
                   {"settings", fuzz_config_file},
                   {"constant", fuzz_constant},
                   {"name", fuzz_name},
                   {"config", fuzz_driver_config},
                   {"url", fuzz_url},
                   {"credentials", fuzz_credentials},
                   {"s3", fuzz_listing<transfer::BucketPageReader>},
                   {"dav", fuzz_listing<transfer::PropertiesReader>},
                   {"index", fuzz_listing<transfer::IndexReader>}});
}

const FuzzTarget words_target("words", fuzz_words);

} // namespace
} // namespace syclcache::fuzz
