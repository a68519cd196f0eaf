#include "cache/miss_report.hpp"

#include "cache/diagnosis.hpp"
#include "key/include_options.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"
#include "store/counters.hpp"

namespace syclcache {
namespace {

/// The key knows folders by their labels only, and people by their paths.
void add_header_places(Miss& miss, const BuildRequest& request, const std::string& prefix) {
  if (!request.headers.empty()) {
    miss.working_folder = os::absolute_path(request.working_folder);
    const std::vector<std::string> folders = parse_include_options(request.options).folders;
    for (std::size_t index = 0; index < folders.size(); ++index) {
      miss.include_folders.push_back(
          {concat(prefix, key_field::header_prefix, folder_label(index)), folders[index]});
    }
  }
  for (std::size_t index = 0; index < request.inputs.size(); ++index) {
    add_header_places(miss, request.inputs[index],
                      concat(prefix, key_field::input_prefix, index, '.'));
  }
}

void finish_miss(Miss& miss) {
  static const os::Time first_miss = miss.time;
  miss.run = first_miss;
  miss.finished = os::now();
  miss.program = os::program_name();
  miss.executable = os::executable_path();
  if (is_diagnosed()) {
    report_event(EventKind::Miss, {}, encode_miss(miss));
  }
}

void record_with_hits(const Tree& tree, Miss& miss) {
  try {
    miss.hits_before = read_counters(tree)[Counter::Hits];
  } catch (const std::runtime_error& error) {
    log::debug("a miss is recorded without the count of hits: ", error.what());
  }
  record_miss(tree, miss);
}

} // namespace

void report_hit() noexcept {
  report_event(EventKind::Hit);
}

void report_start_of_miss(const Plan& plan, const Settings& settings) noexcept try {
  if (plan.counts_as_use && is_diagnosed()) {
    report_event(
        EventKind::MissStarted, Api::OpenCl,
        concat(settings.dir, '\0', join(settings.readonly_dirs, std::string_view("\0", 1))));
  }
} catch (const std::bad_alloc&) {
  report_event(EventKind::MissStarted);
}

void report_miss(const std::optional<Tree>& tree, const Plan& plan, Miss miss) noexcept try {
  if (!tree && !is_diagnosed()) {
    return;
  }
  miss.key = plan.own.key.digest();
  miss.key_fields = decode_fields(plan.own.key.encoded());
  miss.target = plan.device != nullptr ? plan.device->identity.target : "";
  if (plan.request != nullptr) {
    add_header_places(miss, *plan.request, "");
  }
  finish_miss(miss);
  if (tree) {
    record_with_hits(*tree, miss);
  }
} catch (const std::exception& error) {
  log::debug("the miss was not recorded: ", error.what());
}

void report_uncacheable(const std::string& root, std::string_view reason) noexcept try {
  if (root.empty() && !is_diagnosed()) {
    return;
  }
  Miss miss{.time = os::now(), .outcome = MissOutcome::Uncacheable, .reason = std::string(reason)};
  finish_miss(miss);
  if (!root.empty()) {
    record_with_hits(Tree::open_or_create(root), miss);
  }
} catch (const std::exception& error) {
  log::debug("the uncacheable build was not recorded: ", error.what());
}

} // namespace syclcache
