#include "unit/faults/steps.hpp"

#include <climits>
#include <map>

#include <unistd.h>

namespace syclcache::test {
namespace {

std::string path_behind(int descriptor) {
  char path[PATH_MAX];
  const ssize_t size = ::readlink(concat("/proc/self/fd/", descriptor).c_str(), path, sizeof path);
  const std::string_view text(path, std::max<ssize_t>(size, 0));
  return std::string(text.substr(0, text.find(" (deleted)")));
}

bool is_unused_shard(std::string_view name) {
  static const std::set<std::string, std::less<>> used = [] {
    std::set<std::string, std::less<>> names;
    for (int number = 0; number < scene_numbers; ++number) {
      names.insert(shard_name(shard_of(key_number(number).digest())));
    }
    return names;
  }();
  return name.size() == 2 && is_hex(name) && !used.contains(name);
}

} // namespace

std::string target_of(const Call& call, const Scratch& folder) {
  if (is_unused_shard(call.path)) {
    return "an unused shard";
  }
  std::string path = call.path.starts_with('/') ? std::string(call.path)
                     : call.path.empty()        ? path_behind(call.descriptor)
                                         : concat(path_behind(call.descriptor), '/', call.path);
  if (const std::size_t random = path.find(".tmp."); random != std::string::npos) {
    path.replace(random, std::string::npos, ".tmp");
  }
  return path.starts_with(folder.path()) ? '.' + path.substr(folder.path().size()) : path;
}

std::vector<Step> steps_of(const Scratch& folder, const std::function<void()>& work,
                           const Interception::Observer& tamper) {
  std::vector<Step> steps;
  std::map<std::pair<std::string_view, std::string>, int> counts;
  {
    const Interception interception([&](const Call& call) {
      const std::string target = target_of(call, folder);
      steps.push_back({call.name, target, counts[{call.name, target}]++});
      return tamper ? tamper(call) : 0;
    });
    work();
  }
  for (Step& step : steps) {
    const int count = counts[{step.call, step.target}];
    step.is_routine = count > 32 && step.occurrence > 1 && step.occurrence < count - 1;
  }
  return steps;
}

} // namespace syclcache::test
