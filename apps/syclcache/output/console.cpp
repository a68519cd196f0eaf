#include "output/console.hpp"

#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <cstdio>
#include <cstdlib>

#include <sys/ioctl.h>
#include <unistd.h>

namespace syclcache::cli {
namespace {

/// The errno of the first write that failed.
int output_error = 0;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void flush_output() {
  if (output_error == 0 && std::fflush(stdout) != 0) {
    output_error = errno;
  }
}

} // namespace

void print(std::string_view text) {
  if (output_error == 0 && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    output_error = errno;
  }
}

bool output_has_failed() {
  return output_error != 0;
}

void finish_output() {
  flush_output();
  if (output_error != 0 && output_error != EPIPE) {
    errno = output_error;
    os::throw_errno("write to", "standard output");
  }
}

void print_note(std::string_view message) {
  // Keeps the order where both streams go to one file.
  flush_output();
  std::fputs(concat("syclcache: ", printable(message), '\n').c_str(), stderr);
}

void print_warning(std::string_view message) {
  print_note(concat("warning: ", message));
}

void print_error(std::string_view message) {
  print_note(concat("error: ", message));
}

std::optional<std::size_t> terminal_width() {
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) {
    return std::nullopt;
  }
  const std::size_t chosen = parse_unsigned(variable("COLUMNS")).value_or(0);
  return chosen != 0 ? chosen : size.ws_col != 0 ? size.ws_col : 80;
}

std::string styled(std::string_view text, Style style) {
  static const bool allowed =
      ::isatty(STDOUT_FILENO) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  if (!allowed || style == Style::Plain) {
    return std::string(text);
  }
  return concat(style == Style::Heading ? "\033[1m" : "\033[31m", text, "\033[0m");
}

} // namespace syclcache::cli
