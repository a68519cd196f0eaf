#include "cli/command_line.hpp"
#include "launch/pending_entries.hpp"
#include "launch/transfer_program.hpp"
#include "os/log.hpp"
#include "output/console.hpp"
#include "store/trust.hpp"
#include "verbs/verbs.hpp"

namespace syclcache::cli {
namespace {

/// Loads the configuration and reports its problems. Returns false if the verb must not run.
bool configure(Invocation& invocation, BadConfiguration policy) {
  SettingValues flags;
  if (const auto dir = invocation.value("--dir")) {
    flags.emplace("dir", *dir);
  }
  invocation.environment = os::current_environment();
  invocation.configuration = load_configuration(invocation.environment, flags);
  log::configure(invocation.settings().log_level, invocation.settings().log_file);
  if (policy == BadConfiguration::LeaveToVerb) {
    return true;
  }
  if (!is_transfer_program()) {
    for (const std::string& warning : invocation.configuration.warnings) {
      print_warning(warning);
    }
  }
  const bool refuses =
      policy == BadConfiguration::Refuse || (policy == BadConfiguration::RefuseIfMisleading &&
                                             invocation.configuration.errors_affect_maintenance);
  for (const std::string& error : invocation.configuration.errors) {
    (refuses ? print_error : print_warning)(error);
  }
  return !refuses || invocation.configuration.errors.empty();
}

ExitStatus perform(std::vector<std::string> arguments) {
  keep_arguments(arguments);
  const std::vector<Verb> verbs = all_verbs();
  auto [verb, text, invocation] = parse_command_line(verbs, std::move(arguments));
  if (verb == nullptr) {
    print(text);
    return ExitStatus::Done;
  }
  if (!configure(invocation, verb->bad_configuration)) {
    return ExitStatus::Unusable;
  }
  // The command that has started the transfer program has waited already.
  if (!is_transfer_program()) {
    wait_for_pending_entries(invocation.settings(), verb->pending_entries);
  }
  return verb->action(invocation);
}

ExitStatus perform_and_report(std::span<char*> arguments) {
  try {
    const ExitStatus status = perform({arguments.begin(), arguments.end()});
    finish_output();
    return status;
  } catch (const InvalidValue& error) {
    print_error(error.what());
    return ExitStatus::Unusable;
  } catch (const UnusableRoot& error) {
    print_error(error.what());
    return ExitStatus::Unusable;
  } catch (const std::exception& error) {
    print_error(error.what());
    return ExitStatus::Failed;
  }
}

} // namespace
} // namespace syclcache::cli

int main(int argc, char** argv) {
  const std::span<char*> arguments(argv, argc);
  return static_cast<int>(syclcache::cli::perform_and_report(arguments.subspan(argc > 0 ? 1 : 0)));
}
