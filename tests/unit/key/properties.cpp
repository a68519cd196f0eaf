// Two builds have one key exactly if they mean the same.
#include "unit/properties.hpp"
#include "image/spirv.hpp"
#include "intel/code_settings.hpp"
#include "key/key.hpp"
#include "os/text.hpp"
#include "source/headers.hpp"
#include "support/files.hpp"
#include "unit/binaries.hpp"

#include <map>

namespace syclcache::test {
namespace {

using namespace std::string_view_literals;
using Meaning = std::vector<std::string>;

/// Requires that meanings and keys go together one to one.
class Register {
public:
  void enter(const Meaning& meaning, const Key& key) {
    const std::string digest = key.digest().hex();
    const auto [known, is_new] = keys_.emplace(meaning, digest);
    repeats_ += is_new ? 0 : 1;
    CAPTURE(meaning);
    REQUIRE(known->second == digest);
    REQUIRE(meanings_.emplace(digest, meaning).first->second == meaning);
  }

  /// Both directions have been put to the test.
  bool has_seen_variety() const { return repeats_ >= 5 && keys_.size() >= 5; }

private:
  std::map<Meaning, std::string> keys_;
  std::map<std::string, Meaning> meanings_;
  int repeats_ = 0;
};

/// The text, cut at random into that many pieces, some of them empty.
Meaning cut(Random& random, std::string_view text, std::size_t count) {
  std::vector<std::size_t> owners(text.size());
  std::ranges::generate(owners, [&] { return random.below(count); });
  std::ranges::sort(owners);
  Meaning pieces(count);
  for (std::size_t index = 0; index < text.size(); ++index) {
    pieces[owners[index]] += text[index];
  }
  return pieces;
}

Image source_of(const std::string& text) {
  return Image::owning(ImageFormat::Source, text);
}

const DeviceIdentity device{.name = "a device"};

/// Links of links over two objects. Appends its shape to `words`.
BuildRequest any_link(Random& random, std::string& words, int depth = 0) {
  if (depth == 3 || (depth > 0 && !random.one_in(3))) {
    const std::string text = random.text(1, "ab");
    words += text;
    return {.operation = Operation::Compile, .image = source_of(text)};
  }
  BuildRequest link{.operation = Operation::Link, .options = random.one_in(4) ? "-x" : ""};
  words += '(' + link.options;
  do {
    link.inputs.push_back(any_link(random, words, depth + 1));
  } while (random.one_in(2));
  words += ')';
  return link;
}

} // namespace

TEST_CASE("bytes that move from one part of a build to the next change the key") {
  Register seen;
  // So short that many cases differ only in where one part ends. They look like lengths and names.
  const std::string_view texts[] = {"1"sv, "11"sv, "\0\0"sv, "\1\0\0\0"sv, ".0."sv};
  for_random_cases(3000, [&](Random& random) {
    const Meaning part = cut(random, random.pick(texts), 21);
    const BuildRequest request{
        .image = source_of(part[0]),
        .options = part[1],
        .constants = {{1, part[2]}, {11, part[3]}},
        .headers = {{part[4], source_of(part[5])}, {part[6], source_of(part[7])}},
        .inputs = {{.image = source_of(part[8])}}};
    seen.enter(part, make_key(request, DeviceIdentity{.vendor = part[9],
                                                      .name = part[10],
                                                      .id = part[11],
                                                      .architecture = part[12],
                                                      .features = part[13],
                                                      .driver_version = part[14],
                                                      .driver_library = part[15],
                                                      .compiler = part[16],
                                                      .settings = {{part[17], part[18]},
                                                                   {part[19], part[20]}}}));
  });
  CHECK(seen.has_seen_variety());
}

TEST_CASE("a device's key, a precompiled one and a caller's own never meet") {
  Register seen;
  const BuildRequest request{.image = source_of("")};
  for_random_cases(300, [&](Random& random) {
    const Meaning part = cut(random, "11", 4);
    const Fields settings = {{part[2], part[3]}};
    const std::pair<std::string_view, std::string_view> own[] = {{part[0], part[1]},
                                                                 {part[2], part[3]}};
    const auto enter = [&](const char* kind, const Key& key) {
      seen.enter({kind, part[0], part[1], part[2], part[3]}, key);
    };
    enter("device", make_key(request, DeviceIdentity{.name = "n" + part[0],
                                                     .driver_version = part[1],
                                                     .settings = settings}));
    enter("target",
          make_key(request, TargetIdentity{Api::OpenCl, "n" + part[0], part[1], settings}));
    enter("own", make_custom_key(own));
  });
  CHECK(seen.has_seen_variety());
}

TEST_CASE("a link's key tells the order and the nesting of its inputs") {
  Register seen;
  for_random_cases(500, [&](Random& random) {
    std::string words;
    const BuildRequest link = any_link(random, words);
    seen.enter({words}, make_key(link, device));
  });
  CHECK(seen.has_seen_variety());
}

TEST_CASE("one changed bit anywhere in an image changes the key") {
  for_random_cases(300, [](Random& random) {
    std::string bytes = any_bytes(random, 100'000) + '\0';
    const Digest before = make_key({.image = source_of(bytes)}, device).digest();
    char& byte = bytes[random.one_in(4) ? bytes.size() - 1 : random.below(bytes.size())];
    byte = static_cast<char>(byte ^ (1 << random.below(8)));
    REQUIRE(make_key({.image = source_of(bytes)}, device).digest() != before);
  });
}

TEST_CASE("options have one key however many blanks part them") {
  const std::string tokens[] = {"-D",           "A",          "-DA",       "-DA=\"x y\"",
                                "-DA=\"x  y\"", "-DA='x  y'", "-DA='x y'", "-DA=x\\ y"};
  Register seen;
  for_random_cases(1500, [&](Random& random) {
    const Meaning chosen = some(random, 3, [&] { return random.pick(tokens); });
    std::string options = random.text(random.below(2), " ");
    for (const std::string& token : chosen) {
      options += token + random.text(1 + random.below(3), " ");
    }
    seen.enter(chosen, make_key({.image = source_of(""), .options = options}, device));
  });
  CHECK(seen.has_seen_variety());
}

TEST_CASE("constants count by their values, in whatever order and whether set or left") {
  // Ids 0 to 2 are integers with the defaults 0 to 2, and id 3 is a bool that is true.
  const std::string module = module_of({{71, 10, 1, 0},
                                        {71, 11, 1, 1},
                                        {71, 12, 1, 2},
                                        {71, 13, 1, 3},
                                        {20, 1},
                                        {21, 2, 32, 0},
                                        {50, 2, 10, 0},
                                        {50, 2, 11, 1},
                                        {50, 2, 12, 2},
                                        {48, 1, 13}});
  Register seen;
  for_random_cases(600, [&](Random& random) {
    Meaning values = {"0", "1", "2", "true"};
    Constants given;
    for (std::size_t count = random.below(7); count > 0; --count) {
      const auto id = static_cast<std::uint32_t>(random.below(4));
      const auto value = static_cast<std::uint32_t>(random.below(3));
      given[id] = id == 3 ? std::string(1, static_cast<char>(value)) : packed({value});
      values[id] = id != 3 ? concat(value) : value != 0 ? "true" : "false";
    }
    seen.enter(values, make_key({.image = Image::owning(ImageFormat::Spirv, module),
                                 .constants = canonical_constants(module, given)},
                                device));
  });
  CHECK(seen.has_seen_variety());
}

TEST_CASE("settings count, and what a launcher sets does not") {
  const std::string names[] = {"IGC_A", "IGC_AB", "CL_CONFIG_A"};
  const std::string noise[] = {"SLURM_", "PMIX_", "PBS_", "HOSTNAME", "X_IGC_"};
  Register seen;
  for_random_cases(400, [&](Random& random) {
    os::Environment variables;
    Meaning values;
    for (const std::string& name : names) {
      values.push_back(random.one_in(2) ? "not set"
                                        : variables[name] = random.text(random.below(2), "B1"));
      variables[random.pick(noise) + random.text(random.below(5), "ABC_")] = any_bytes(random, 9);
    }
    DeviceIdentity with_settings = device;
    with_settings.settings = code_settings(DriverFamily::Other, variables, {}).values;
    seen.enter(values, make_key({.image = source_of("")}, with_settings));
  });
  CHECK(seen.has_seen_variety());
}

TEST_CASE("headers count by their content and their folder's rank, wherever the folders are") {
  Register seen;
  for_random_cases(120, [&](Random& random) {
    const Scratch scratch;
    BuildRequest request{.image = source_of("#include \"property_outer.h\"\n"),
                         .working_folder = scratch / ""};
    Meaning texts;
    for (const char* rank : {"1", "2"}) {
      const std::string folder = concat(random.text(1 + random.below(12), "ab_"), '/', rank);
      texts.push_back(random.text(random.below(2), "xy"));
      if (!texts.back().empty()) {
        scratch.write(folder + "/property_outer.h", "#include \"below/inner.h\"\n");
        scratch.write(folder + "/below/inner.h", texts.back());
      }
      scratch.write(folder + "/not_included.h", any_bytes(random));
      request.options +=
          concat(random.one_in(2) ? " -I" : " -I  ", random.one_in(2) ? scratch / folder : folder);
    }
    track_headers(request);
    seen.enter(texts, make_key(request, device));
  });
  CHECK(seen.has_seen_variety());
}

} // namespace syclcache::test
