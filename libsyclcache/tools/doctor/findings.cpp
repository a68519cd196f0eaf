#include "doctor/findings.hpp"

#include "os/text.hpp"

namespace syclcache::doctor {
namespace {

/// Remedy pairs a part of a reason with its advice, since the record of misses has reasons only in
/// words.
struct Remedy {
  std::string_view part_of_reason;
  std::string_view text;
};

constexpr std::string_view pass_a_value =
    "Take the date or the time out of that line, or pass it with -D where it must change.";

constexpr std::string_view spell_out_name =
    "Spell out the header's name in that line, and choose among several with #if.";

/// The first remedy that matches is used.
constexpr Remedy remedies[] = {
    {"it uses __TIME", pass_a_value},
    {"it uses __DATE__", pass_a_value},
    {"a header's name", spell_out_name},
    {"computes the name", spell_out_name},
    {" in line ", "Write that line in another way."},
    {"may read files", "Name headers with -I and -include only."},
    {"adds options that read files", "Put those options into the program's own."},
    {"asks for a real build", "Unset it when you are done."},
    {"after the driver had started", "Set it before the program starts."},
    {"since the driver started", "Start the program again."},
    {"a header changed", "Let nothing write to the headers while the program builds."},
    {"does not call our dlsym",
     "Have the program open Level Zero's loader without RTLD_DEEPBIND or dlmopen, and take other "
     "wrappers of dlsym out of LD_PRELOAD."},
    {"min_image_size", "If that is not meant, lower min_image_size."},
    {"max_image_size", "If that is not meant, raise max_image_size."},
    {"Mesa's drivers", "Keep Mesa's own cache on, which serves these builds."},
    {"the mode is", "If that is not meant, 'syclcache config' shows where it is set."},
    {"No space left", "Make room, or set SYCLCACHE_DIR to another disk."},
    {"quota exceeded", "Make room, or set SYCLCACHE_DIR to another disk."},
};

std::string_view remedy_for(const Miss& miss) {
  if (miss.outcome == MissOutcome::GivenUp) {
    return "To try again, run the program once with SYCLCACHE_MODE=rebuild.";
  }
  for (const Remedy& remedy : remedies) {
    if (miss.reason.find(remedy.part_of_reason) != std::string::npos) {
      return remedy.text;
    }
  }
  return miss.outcome == MissOutcome::Uncacheable
             ? "See WHAT IS NOT CACHED in 'man syclcache-key'."
             : "Run the program with SYCLCACHE_LOG=info to see each step.";
}

} // namespace

std::string count_of(std::uint64_t count, std::string_view noun, std::string_view plural) {
  return count == 1 || plural.empty() ? concat(count, ' ', noun, count == 1 ? "" : "s")
                                      : concat(count, ' ', plural);
}

Finding finding_from_message(std::string_view check, Severity severity, std::string_view message,
                             std::string_view remedy) {
  const bool is_sentence = message.ends_with('.') || message.ends_with('?');
  if (const std::size_t end = message.rfind(". "); is_sentence && end != std::string_view::npos) {
    remedy = message.substr(end + 2);
    message = message.substr(0, end);
  } else if (message.ends_with('.')) {
    message.remove_suffix(1);
  }
  return {check, severity, std::string(message), std::string(remedy)};
}

bool left_no_entry(const Miss& miss) {
  return miss.outcome == MissOutcome::Uncacheable || miss.outcome == MissOutcome::NotStored ||
         miss.outcome == MissOutcome::GivenUp;
}

Finding finding_of_unstored(std::string_view check, Severity severity, std::string_view subject,
                            const Miss& miss) {
  Finding finding = finding_from_message(check, severity, miss.reason, remedy_for(miss));
  finding.text = concat(subject, ": ", finding.text);
  return finding;
}

} // namespace syclcache::doctor
