#include "os/text.hpp"
#include "support/cache.hpp"
#include "support/catch.hpp"

#include <algorithm>

#include <elf.h>

namespace syclcache::test {
namespace {

using Names = std::vector<std::string>;

std::vector<Json> images_of(const Cache& cache, const std::string& path) {
  return cache.json("inspect", {path})["images"].items();
}

Names kernels_of(const std::vector<Json>& images) {
  Names names;
  for (const Json& image : images) {
    for (const Json& name : image["demangled_kernels"].items()) {
      names.push_back(name.text());
    }
  }
  std::ranges::sort(names);
  return names;
}

const Names kernels_of_forms = {"Stir<1u>", "Stir<2u>", "Stir<3u>"};

} // namespace

TEST_CASE("inspect finds the kernels of a DPC++ program in every form") {
  const Cache cache;
  const std::string form =
      GENERATE("forms_stripped", "forms_no_pie", "forms_lld", "forms_compressed",
               "forms_per_kernel", "forms_library", "libforms.so", "forms_new_driver");
  CAPTURE(form);
  const std::vector<Json> images = images_of(cache, test_program(form));
  REQUIRE(images.size() == (form == "forms_per_kernel" ? 3 : 1));
  CHECK(kernels_of(images) == kernels_of_forms);
  const Json& image = images.front();
  CHECK(image["format"].text() == "spirv");
  CHECK(image["target_spec"].text() == "spir64");
  CHECK(image["compile_options"].text().empty() == (form == "forms_new_driver"));
  CHECK((image["stored_size"].integer() < image["size"].integer()) == (form == "forms_compressed"));
  CHECK(image["file"].text() == test_program(form == "forms_library" ? "libforms.so" : form));
}

TEST_CASE("inspect needs no section headers, and searches a folder") {
  const Cache cache;
  std::string program = read_file(test_program("forms_lld"));
  program.replace(offsetof(Elf64_Ehdr, e_shoff), 8, 8, '\0');
  program.replace(offsetof(Elf64_Ehdr, e_shnum), 4, 4, '\0');
  CHECK(kernels_of(images_of(cache, cache.scratch.write("site/a/app", program))) ==
        kernels_of_forms);

  cache.scratch.write("site/b/\033[2J.so", read_file(test_program("libforms.so")));
  cache.scratch.write("site/c/app", read_file(test_program("forms_no_pie")));
  cache.scratch.write("site/cut", program.substr(0, 5000));
  const auto result = expect_success(cache.cli("inspect", {"site"}));
  CHECK_THAT(result.output, contains("3 images in 3 files"));
  CHECK_THAT(result.output, contains("site/b/\\x1b[2J.so"));
  CHECK_THAT(result.errors, contains("site/cut was left out: it is cut short"));
}

TEST_CASE("What inspect extracts is decompressed, and can be inspected in turn") {
  const Cache cache;
  cache.json("inspect", {"--extract", "plain", test_program("forms_stripped")});
  cache.json("inspect", {"--extract", "packed", test_program("forms_compressed")});
  CHECK(read_file(cache.scratch / "packed/0000.spv") ==
        read_file(cache.scratch / "plain/0000.spv"));

  const Arguments arguments = {"--extract", "out", test_program("forms_aot_pvc")};
  const std::vector<Json> images = cache.json("inspect", arguments)["images"].items();
  REQUIRE(images.size() == 2);
  CHECK(std::ranges::count_if(images, [](const Json& image) {
          return image["compile_target"].dump() == "\"intel_gpu_pvc\"" &&
                 image["format"].text() == "gpu-binary";
        }) == 1);
  for (const Json& image : images) {
    const std::vector<Json> again = images_of(cache, image["extracted"].text());
    for (const std::string member : {"format", "target_spec", "size", "properties"}) {
      CHECK(again.at(0)[member].dump() == image[member].dump());
    }
    CHECK(kernels_of(again) == kernels_of_forms);
  }
  CHECK(cache.cli("inspect", arguments).status == 2);
}

TEST_CASE("inspect says on which GPUs a program will compile at run time") {
  const Cache cache;
  const Arguments arguments = {"--target", "pvc,bmg_g21", "--api", "level_zero",
                               test_program("forms_aot_pvc")};
  const std::vector<Json> forecasts = cache.json("inspect", arguments)["forecasts"].items();
  REQUIRE(forecasts.size() == 2);
  CHECK(forecasts[0]["target"].text() == "intel_gpu_pvc");
  CHECK(forecasts[0]["compiles"].text() == "no");
  CHECK(forecasts[1]["api"].text() == "level_zero");
  CHECK(forecasts[1]["compiles"].text() == "yes");
  CHECK(forecasts[1]["builds"].items().size() == 1);
  CHECK_THAT(expect_success(cache.cli("inspect", arguments)).output,
             contains("intel_gpu_bmg_g21 through level_zero: up to 1 build"));
}

TEST_CASE("A short name that stands for a huge one is left mangled", "[linkage]") {
  const Cache cache;
  std::string name = "_Z1f1A1BIS_S_E";
  for (const char earlier : std::string_view("123456789ABCDEFG")) {
    name += concat("S0_IS", earlier, "_S", earlier, "_E");
  }
  cache.scratch.write("k.sym", name);
  const std::string code = cache.scratch.write("k.spv", read_file(test_program("add_seven.spv")));
  CHECK(kernels_of(images_of(cache, code)).at(0).size() == name.size());
}

TEST_CASE("inspect says what is wrong with its input") {
  const Cache cache;
  const std::string program = read_file(test_program("forms_stripped"));
  const std::string whole = cache.scratch.write("whole", program);
  const std::pair<Arguments, std::string> cases[] = {
      {{cache.scratch.write("half", program.substr(0, program.size() / 2))}, "cut short"},
      {{cache.scratch.write("most", program.substr(0, program.size() - 1))}, "cut short"},
      {{cache.scratch.write("text", "words")}, "not ELF"},
      {{"/bin/sh"}, "no device images"},
      {{test_program("forms.o")}, "device link"},
      {{cache.scratch.write("alone", read_file(test_program("forms_library")))}, "libforms.so"},
      {{"--target", "intel_gpu_pvd", whole}, "intel_gpu_pvc"},
      {{"--api", "opencl", whole}, "--target"},
      {{"--extract", whole, whole}, "Give a folder"},
  };
  for (const auto& [arguments, cause] : cases) {
    const auto result = cache.cli("inspect", arguments);
    CAPTURE(arguments);
    CHECK(result.status == 2);
    CHECK_THAT(result.errors, contains(cause));
  }
}

} // namespace syclcache::test
