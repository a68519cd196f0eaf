#include "runtime/miss_report.hpp"

#include "key/include_options.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"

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

void finish_and_record(const Tree& tree, Miss& miss) {
  miss.finished = os::now();
  miss.program = os::program_name();
  record_miss(tree, miss);
}

} // namespace

void report_miss(const Tree& tree, const Plan& plan, Miss miss) noexcept try {
  miss.key = plan.own.key.digest();
  miss.key_fields = decode_fields(plan.own.key.encoded());
  miss.target = plan.device != nullptr ? plan.device->identity.target : "";
  if (plan.request != nullptr) {
    add_header_places(miss, *plan.request, "");
  }
  finish_and_record(tree, miss);
} catch (const std::exception& error) {
  log::debug("the miss was not recorded: ", error.what());
}

void report_uncacheable(const std::string& root, std::string_view reason) noexcept try {
  Miss miss{.time = os::now(), .outcome = MissOutcome::Uncacheable, .reason = std::string(reason)};
  finish_and_record(Tree::open_or_create(root), miss);
} catch (const std::exception& error) {
  log::debug("the uncacheable build was not recorded: ", error.what());
}

} // namespace syclcache
