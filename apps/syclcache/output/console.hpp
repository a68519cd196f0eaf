#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace syclcache::cli {

/// To standard output, as it is: text from entries or users must go through printable() first.
void print(std::string_view text);

/// Whether more output would be in vain, as after `| head`.
bool output_has_failed();

/// Throws if any output was lost, unless that is because the reader of a pipe had had enough.
void finish_output();

/// One line on standard error, after the program's name. These make the message printable.
void print_note(std::string_view message);
void print_warning(std::string_view message);
void print_error(std::string_view message);

/// Nothing unless standard output is a terminal.
std::optional<std::size_t> terminal_width();

enum class Style { Plain, Heading, Bad };

/// For standard output. Unchanged unless that is a terminal and NO_COLOR is not set.
std::string styled(std::string_view text, Style style);

} // namespace syclcache::cli
