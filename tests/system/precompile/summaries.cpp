// The reports of `precompile` and `inspect` stay short, and say what a job takes.
#include "store/layout.hpp"
#include "system/ocloc.hpp"

#include <algorithm>

namespace syclcache::test {
namespace {

std::vector<std::string> lines_of(const Cache& cache, const std::string& verb,
                                  const Arguments& arguments) {
  return split(expect_success(cache.cli(verb, arguments)).output, "\n");
}

std::ptrdiff_t count_starting(const std::vector<std::string>& lines, std::string_view start) {
  return std::ranges::count_if(lines,
                               [start](const auto& line) { return line.starts_with(start); });
}

/// Returns the arguments that precompile a program of 100 images.
Arguments many_kernels(Arguments more) {
  more.insert(more.end(), {"--ocloc", sid_ocloc(), "--target", "pvc", "--api", "level_zero",
                           test_program("many_kernels")});
  return more;
}

} // namespace

TEST_CASE("inspect summarises a program of many images, unless it is asked for all") {
  const Cache cache;
  const std::string program = test_program("many_kernels");
  const auto summary = lines_of(cache, "inspect", {program});
  const auto all = lines_of(cache, "inspect", {"--all", program});
  CHECK(summary.size() < 20);
  CHECK(count_starting(all, "  Kernels") == 100);
  CHECK_THAT(summary.back(), contains("100 images in 1 file") && contains("100 kernels"));
  CHECK(all.back() == summary.back());
  CHECK(cache.json("inspect", {program})["images"].items().size() == 100);

  Arguments arguments = {"--target", "pvc", "--api", "opencl", program};
  const auto forecast = lines_of(cache, "inspect", arguments);
  CHECK_THAT(forecast.front(), contains("up to 100 builds at run time, about "));
  CHECK(count_starting(forecast, "  compiles") == 10);
  CHECK(forecast.back() == summary.back());
  arguments.emplace_back("--all");
  CHECK(count_starting(lines_of(cache, "inspect", arguments), "  compiles") == 100);
}

TEST_CASE("precompile summarises many jobs, and says what they will take and have taken") {
  const Cache cache;
  const auto dry = lines_of(cache, "precompile", many_kernels({"--dry-run"}));
  CHECK(count_starting(dry, "pending") == 10);
  CHECK_THAT(dry.front(), contains("launch<"));
  CHECK_THAT(dry.at(10), contains("and 90 more jobs"));
  CHECK_THAT(dry.at(11), contains("estimate  about ") && contains("for 100 jobs"));
  CHECK(dry.back().starts_with("100 entries would be compiled"));
  CHECK(count_starting(lines_of(cache, "precompile", many_kernels({"--dry-run", "--all"})),
                       "pending") == 100);
  const Json planned = cache.json("precompile", many_kernels({"--dry-run"}));
  CHECK(planned["entries"].items().size() == 100);
  CHECK(planned["took"].is_null());

  const auto real = lines_of(cache, "precompile", many_kernels({}));
  CHECK(real.front() == dry.at(11));
  CHECK(count_starting(real, "progress") == 20);
  REQUIRE(real.size() == 23);
  CHECK_THAT(real[21], contains("took") && contains("for 100 jobs"));
  CHECK(real.back().starts_with("100 entries compiled"));
  const double size = cache.json("stats")["devices"].items().at(0)["size"].number();
  CHECK(planned["estimate"]["size"].number() > size / 2);
  CHECK(planned["estimate"]["size"].number() < size * 2);
  CHECK(lines_of(cache, "precompile", many_kernels({})).size() == 1);
}

TEST_CASE("precompile accounts for the new entries only, and for a shared compilation once") {
  const Setup setup;
  const std::string seven = test_program("add_seven.spv");
  const Json first(run_ok(setup.precompile({"--json", seven})).output);
  std::uint64_t size = 0;
  for (const ListedEntry& entry : setup.entries()) {
    size += disk_size(entry.size);
  }
  CHECK(first["compiled"].integer() == 2);
  CHECK(first["took"]["size"].integer() == static_cast<std::int64_t>(size));
  CHECK(first["took"]["jobs"].integer() == std::ssize(setup.compilations()));
  CHECK(first["estimate"]["jobs"].integer() == std::ssize(setup.compilations()));

  const Json again(run_ok(setup.precompile({"--json", seven})).output);
  for (const std::string member : {"estimate", "took"}) {
    CHECK(again[member]["jobs"].integer() == 0);
    CHECK(again[member]["size"].integer() == 0);
  }
}

TEST_CASE("precompile warns beforehand of entries that will not fit into the cache") {
  Cache cache;
  CHECK(expect_success(cache.cli("precompile", many_kernels({"--dry-run"}))).errors.empty());
  cache.variables["SYCLCACHE_MAX_SIZE"] = "200K";
  CHECK_THAT(expect_success(cache.cli("precompile", many_kernels({"--dry-run"}))).errors,
             contains("the cache's limit is 200 KiB"));
}

TEST_CASE("many inputs that are left out for one reason are counted, and some are named") {
  const Cache cache;
  const std::string program = read_file(test_program("forms_stripped"));
  cache.scratch.write("site/app", program);
  for (int number = 10; number < 70; ++number) {
    cache.scratch.write(concat("site/", number, ".spv"), read_file(test_program("add_seven.spv")));
  }
  Arguments arguments = {"--dry-run", "--ocloc", sid_ocloc(), "--target", "pvc", "site"};
  const std::string summary = expect_success(cache.cli("precompile", arguments)).output;
  CHECK_THAT(summary, contains("left out  each of 60 images") && contains("site/12.spv") &&
                          !contains("site/13.spv") && contains("and 57 more"));
  arguments.emplace_back("--all");
  CHECK_THAT(expect_success(cache.cli("precompile", arguments)).output, contains("site/69.spv"));
}

TEST_CASE("a job is named by its kernel, which is escaped") {
  const Cache cache;
  std::string spirv = read_file(test_program("add_seven.spv"));
  spirv.replace(spirv.find("compute"), 7, "\033[2Jabc");
  cache.scratch.write("k.spv", spirv);
  const Arguments arguments = {"--dry-run", "--ocloc", sid_ocloc(), "--target", "pvc", "k.spv"};
  CHECK(lines_of(cache, "precompile", arguments).front().ends_with(": \\x1b[2Jabc"));
}

} // namespace syclcache::test
