#include "support/cache.hpp"

#include "store/write_back_queue.hpp"
#include "support/paths.hpp"

namespace syclcache::test {

Cache::~Cache() {
  wait_for_entries();
}

void Cache::wait_for_entries() const {
  wait_for_write_backs(root, patience);
}

os::Command Cache::command(const std::string& verb, const Arguments& arguments) const {
  os::Command command = launched_by(is_configured ? Arguments{paths::cli, verb}
                                                  : Arguments{paths::cli, verb, "--dir", root},
                                    clean_command(scratch, arguments));
  if (is_configured) {
    command.environment["SYCLCACHE_DIR"] = root;
  }
  for (const auto& [name, value] : variables) {
    command.environment[name] = value;
  }
  return command;
}

os::ProcessResult Cache::cli(const std::string& verb, const Arguments& arguments) const {
  wait_for_entries();
  return run(command(verb, arguments));
}

Json Cache::json(const std::string& verb, Arguments arguments) const {
  arguments.insert(arguments.begin(), "--json");
  return Json(expect_success(cli(verb, arguments)).output);
}

os::Command Cache::run_command(const Stack& stack, Arguments program) const {
  program.insert(program.begin(), "--");
  return stack.wrap(command("run", program));
}

os::ProcessResult Cache::run_ok(const Stack& stack, Arguments program) const {
  os::ProcessResult result = test::run_ok(run_command(stack, std::move(program)));
  wait_for_entries();
  return result;
}

Stats Cache::stats() const {
  const Json report = json("stats");
  return {.hits = report["hits"].integer(),
          .misses = report["misses"].integer(),
          .builds = report["builds"].integer(),
          .stores = report["stores"].integer(),
          .corrupt = report["corrupt"].integer(),
          .rejected = report["rejected"].integer(),
          .uncacheable = report["uncacheable"].integer(),
          .evictions = report["evictions"].integer(),
          .built_ahead = report["built_ahead"].integer(),
          .used_ahead = report["used_ahead"].integer()};
}

std::vector<ListedEntry> Cache::entries() const {
  std::vector<ListedEntry> entries;
  for (const Json& entry : json("list")["entries"].items()) {
    entries.push_back({.key = entry["key"].text(),
                       .path = entry["path"].text(),
                       .size = static_cast<std::uint64_t>(entry["size"].integer())});
  }
  return entries;
}

std::vector<std::string> Cache::litter() const {
  std::vector<std::string> names = files_under(root);
  std::erase_if(names, [](const std::string& name) {
    return name.find(".lease.") == std::string::npos && name.find(".tmp.") == std::string::npos;
  });
  return names;
}

} // namespace syclcache::test
