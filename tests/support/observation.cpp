#include "support/observation.hpp"

#include "os/text.hpp"
#include "support/catch.hpp"

namespace syclcache::test {

std::string Observation::verdict() const {
  const auto& [hits, misses, builds, stores, corrupt, rejected, uncacheable, evictions, built_ahead,
               used_ahead] = added;
  if (corrupt == 0 && rejected == 0) {
    if (hits > 0 && misses == 0 && builds == 0 && uncacheable == 0) {
      return "hit";
    }
    if (hits == 0 && misses > 0 && uncacheable == 0 && (stores == misses || stores == 0)) {
      return stores > 0 ? "stored" : "not stored";
    }
    if (hits == 0 && misses == 0 && uncacheable > 0 && stores == 0) {
      return "uncacheable";
    }
  }
  return concat(hits, " hits, ", misses, " misses, ", builds, " builds, ", stores, " stores, ",
                corrupt, " corrupt, ", rejected, " rejected, ", uncacheable, " uncacheable");
}

Observation observe(const Cache& cache, const os::Command& command) {
  const Stats before = cache.stats();
  os::ProcessResult result = run_ok(command);
  const Stats after = cache.stats();
  return {std::move(result),
          {.hits = after.hits - before.hits,
           .misses = after.misses - before.misses,
           .builds = after.builds - before.builds,
           .stores = after.stores - before.stores,
           .corrupt = after.corrupt - before.corrupt,
           .rejected = after.rejected - before.rejected,
           .uncacheable = after.uncacheable - before.uncacheable,
           .evictions = after.evictions - before.evictions,
           .built_ahead = after.built_ahead - before.built_ahead,
           .used_ahead = after.used_ahead - before.used_ahead}};
}

Observation observe(const Cache& cache, const Stack& stack, Arguments program) {
  return observe(cache, cache.run_command(stack, std::move(program)));
}

std::string field_of_key(const Cache& cache, const std::string& key, std::string_view name) {
  for (const Json& field : cache.json("show", {key})["fields"].items()) {
    if (field["name"].text() == name) {
      return field["value"].text();
    }
  }
  return {};
}

Stack each_stack_that_runs_kernels() {
  return GENERATE(&Stack::pocl, &Stack::intel_cpu)();
}

os::ProcessResult run_bare(const Stack& stack, Arguments program) {
  const Scratch scratch;
  return run(stack.wrap(clean_command(scratch, std::move(program))));
}

} // namespace syclcache::test
