#include "transfers/movement_report.hpp"

#include "output/console.hpp"
#include "output/json_writer.hpp"
#include "output/phrases.hpp"
#include "output/reports.hpp"
#include "store/size_limit.hpp"

namespace syclcache::cli {
namespace {

std::vector<std::string> failures_of(Direction direction, const std::string& url,
                                     const transfer::Movement& movement) {
  const bool is_push = direction == Direction::Push;
  std::vector<std::string> failures;
  failures.reserve(movement.errors.size() + movement.damaged.size());
  for (const std::string& error : movement.errors) {
    failures.push_back(concat(is_push ? "cannot push to " : "cannot pull from ", url, ": ", error,
                              error.ends_with('.') ? "" : "."));
  }
  for (const auto& [key, path, problem] : movement.damaged) {
    failures.push_back(
        is_push ? concat("the entry ", key.hex(), " is damaged, and was not sent: ", problem,
                         ". Run 'syclcache verify --repair'.")
                : concat(url, path, " is damaged: ", problem,
                         ". Delete it there or, on a machine that has the entry, run 'syclcache "
                         "push --replace ",
                         url, ' ', key.hex(), "'."));
  }
  return failures;
}

std::string movement_line(Direction direction, bool is_dry_run, const std::string& url,
                          const transfer::Movement& movement) {
  const bool is_push = direction == Direction::Push;
  std::string line = concat(is_dry_run ? (is_push ? "Would push " : "Would pull ")
                                       : (is_push ? "Pushed " : "Pulled "),
                            entry_count(movement.moved.size()));
  if (movement.size != 0) {
    line += concat(" (", format_size(movement.size), ')');
  }
  line += concat(is_push ? " to " : " from ", url);
  return concat(line,
                unless_zero(movement.present, is_push ? "there already" : "here already", ';'),
                unless_zero(movement.vanished, "vanished", ';'),
                unless_zero(movement.no_room, "too many for the size limit", ';'),
                unless_zero(movement.withheld, "left out", ';'),
                unless_zero(movement.damaged.size(), "damaged", ';'),
                unless_zero(movement.left, "left undone", ';'));
}

} // namespace

ExitStatus report_movement(const Invocation& invocation, Direction direction,
                           const transfer::Address& address, const transfer::Movement& movement) {
  const bool is_dry_run = invocation.has("--dry-run");
  const std::string url = address.shown();
  const std::vector<std::string> failures = failures_of(direction, url, movement);
  if (invocation.wants_json()) {
    JsonWriter json;
    json.member("url", url).member("dry_run", is_dry_run);
    json.member(direction == Direction::Push ? "pushed" : "pulled", movement.moved.size());
    json.member("size", movement.size).member("present", movement.present);
    json.member("vanished", movement.vanished);
    if (direction == Direction::Pull) {
      json.member("no_room", movement.no_room);
    } else {
      json.member("withheld", movement.withheld).member("may_hold_ir", std::uint64_t{0});
    }
    json.member("damaged", movement.damaged.size()).member("remaining", movement.left);
    json.key("keys").begin_array();
    for (const Digest& key : movement.moved) {
      json.value(key.hex());
    }
    json.end().key("damaged_keys").begin_array();
    for (const transfer::DamagedEntry& entry : movement.damaged) {
      json.value(entry.key.hex());
    }
    json.end().member("failures", failures).finish();
  } else if (movement.errors.empty() || !movement.moved.empty() || movement.left != 0) {
    print(printable(movement_line(direction, is_dry_run, url, movement)) + ".\n");
  }
  if (direction == Direction::Pull && movement.vanished != 0 && movement.moved.empty()) {
    print_warning(concat(url, " lists ", entry_count(movement.vanished),
                         " that it does not deliver. Unless it is being pruned, check that it "
                         "serves the files as well as the folders."));
  }
  if (movement.no_room != 0) {
    print_warning(concat("the size limit of ",
                         format_size(limit_for_writing(invocation.settings()).size),
                         " leaves no room for ", entry_count(movement.no_room),
                         ", and a pull evicts nothing. Raise it with 'syclcache limit SIZE', "
                         "run 'syclcache prune', or pull less with --target."));
  }
  return report_errors(failures);
}

} // namespace syclcache::cli
