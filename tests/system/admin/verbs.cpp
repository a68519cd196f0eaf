// What the verbs leave alone, and what they say of the cache.
#include "store/history.hpp"
#include "support/client.hpp"
#include "system/entries.hpp"

namespace syclcache::test {
namespace {

constexpr std::int64_t day = 86'400;

} // namespace

TEST_CASE("prune with filters removes what list shows for them") {
  const Cache cache;
  const auto old_solver =
      add_entry(cache, {.kernel = "a", .age_seconds = 9 * day, .program = "Solver"});
  const auto solver = add_entry(cache, {.kernel = "b", .binary_size = 9000, .program = "solver"});
  const auto viewer =
      add_entry(cache, {.kernel = "c", .age_seconds = 9 * day, .program = "viewer"});
  CHECK_THAT(cache.cli("list").output, contains("PROGRAM") && contains("viewer"));
  using Case = std::pair<Arguments, int>;
  for (auto [filters, count] :
       {Case{{"--program", "solve"}, 2}, Case{{"--program", "solver", "--older-than", "1d"}, 1},
        Case{{"--newer-than", "1d"}, 1}, Case{{"--api", "level_zero"}, 0},
        Case{{"--device", "big", "--limit", "2"}, 2}}) {
    CAPTURE(filters);
    CHECK(std::ssize(cache.json("list", filters)["entries"].items()) == count);
    filters.emplace_back("--dry-run");
    CHECK(cache.json("prune", filters)["removed"].integer() == count);
  }
  CHECK(cache.json("prune", {"--sort", "size", "--reverse"})["removed"].integer() == 0);
  CHECK(cache.cli("prune", {"--limit", "1", "--stale"}).status == 2);

  // A rule sees only the entries that pass the filters.
  cache.json("prune", {"--program", "solver", "--max-size", "16K"});
  CHECK_FALSE(exists(old_solver.path));
  CHECK(cache.json("prune", {"--sort", "size", "--limit", "1"})["removed"].integer() == 1);
  CHECK_FALSE(exists(solver.path));
  CHECK(exists(viewer.path));
}

TEST_CASE("A limit that holds hardly any entry is refused, and one large entry goes alone") {
  Cache cache;
  const auto old = add_entry(cache, {.kernel = "old", .age_seconds = day});
  const auto huge = add_entry(cache, {.binary_size = 100'000});
  const os::ProcessResult refusal = cache.cli("prune", {"--max-size", "8"});
  CHECK(refusal.status == 1);
  CHECK_THAT(refusal.errors, contains("a limit of 8 B is smaller than most single entries"));
  CHECK(cache.cli("limit", {"8"}).status == 2);
  cache.variables["SYCL_CACHE_MAX_SIZE"] = "8192";
  CHECK_THAT(cache.cli("prune").errors, contains("8 KiB"));
  CHECK(exists(huge.path));

  CHECK(cache.json("prune", {"--max-size", "50K"})["removed"].integer() == 1);
  CHECK(exists(old.path));
}

TEST_CASE("The verb limit shows the cache's limit, fixes it and lets go of it") {
  Cache cache;
  cache.variables["SYCLCACHE_MAX_SIZE"] = "3G";
  cache.run_ok(Stack::intel_cpu(), client({write_kernel(cache.scratch, 1)}));
  cache.variables.clear();
  CHECK(cache.json("stats")["max_size"].integer() == 3LL << 30);
  cache.scratch.write("etc/syclcache/config.toml", "max_size = '4K'");
  CHECK_THAT(cache.cli("prune").output,
             contains("own limit is 3 GiB") && contains("leaving 1 entry"));

  CHECK(cache.json("limit", {"2", "GB"})["fixed"].boolean());
  cache.variables["SYCLCACHE_MAX_SIZE"] = "5G";
  CHECK(cache.json("limit")["max_size"].integer() == 2'000'000'000);
  cache.json("clear");
  CHECK(cache.json("stats")["max_size"].integer() == 2'000'000'000);
  CHECK(cache.json("limit", {"--reset"})["max_size"].integer() == 5LL << 30);
}

TEST_CASE("clear leaves nothing of past builds, and with --dry-run leaves all") {
  const Cache cache;
  cache.run_ok(Stack::intel_cpu(),
               client({"--options", "-DKEY=0x5EC12E7", write_kernel(cache.scratch, 1)}));
  const auto misses = [&] { return read_misses(Tree::open(cache.root).value()).size(); };
  CHECK_THAT(cache.cli("clear", {"--dry-run"}).output, contains("Would remove 1 entry"));
  CHECK(cache.entries().size() == 1);
  CHECK(misses() == 1);
  CHECK(cache.json("clear")["removed"].integer() == 1);
  CHECK(misses() == 0);
  CHECK_FALSE(exists(concat(cache.root, "/v1/", misses_name)));
}

TEST_CASE("list, show and stats include the read-only stores, and upkeep does not") {
  const Cache site;
  Cache own;
  const auto shared = add_entry(site, {.kernel = "shared"});
  add_entry(site);
  const auto both = add_entry(own);
  own.variables["SYCLCACHE_READONLY_DIRS"] = concat(site.root, ':', site.scratch / "absent");
  CHECK(own.entries().size() == 1);
  own.is_configured = true;

  std::vector<std::string> read_only;
  for (const Json& entry : own.json("list")["entries"].items()) {
    read_only.push_back(entry["read_only"].dump());
  }
  std::ranges::sort(read_only);
  CHECK(read_only == Arguments{"false", "true", "true"});
  CHECK_THAT(own.cli("list", {"--kernel", "shared"}).output, contains("read-only"));
  CHECK_THAT(own.cli("show", {shared.key}).output, contains(shared.path));
  CHECK_THAT(own.cli("show", {both.key}).output, contains(both.path));

  const Json stats = own.json("stats");
  CHECK(stats["entries"].integer() == 1);
  CHECK(stats["read_only"].items().at(0)["entries"].integer() == 2);
  CHECK_THAT(own.cli("stats").output, contains(site.root + ": 2 entries"));
  CHECK_THAT(own.cli("stats", {"--prometheus"}).output,
             contains(concat("store=\"", site.root, "\"} 2\n")));

  own.json("prune", {"--kernel", "shared"});
  own.json("clear", {"--all"});
  CHECK(site.entries().size() == 2);
}

TEST_CASE("A precompiled entry has its program's name and no more than its build time") {
  const Stack stack = Stack::sid_gpu("pvc");
  Cache recorded;
  recorded.variables["NEO_CACHE_PERSISTENT"] = "1";
  const Arguments program = client({"--build-only", write_kernel(recorded.scratch, 1)});
  recorded.run_ok(stack, program);
  recorded.run_ok(stack, program);
  // Alone, the second run would have been answered by the driver's own cache.
  CHECK(recorded.json("stats")["saved_seconds"].number() == 0);
  const Json original = recorded.json("list")["entries"].items().at(0);

  Cache cache;
  cache.variables = recorded.variables;
  run_ok(stack.wrap(cache.command(
      "precompile", {"--target", "native", "--from-cache", "--source-dir", recorded.root})));
  const Json rebuilt = cache.json("list")["entries"].items().at(0);
  CHECK(rebuilt["program"].text() == "opencl_client");
  CHECK(rebuilt["build_seconds"].number() > 0);
  CHECK(rebuilt["build_seconds"].number() <= original["build_seconds"].number());

  cache.run_ok(stack, program);
  const Json first = cache.json("stats");
  CHECK(first["hits"].integer() == 1);
  CHECK(first["maybe_saved_seconds"].number() == 0);
  cache.run_ok(stack, program);
  CHECK(cache.json("stats")["saved_seconds"].dump() == first["saved_seconds"].dump());
}

} // namespace syclcache::test
