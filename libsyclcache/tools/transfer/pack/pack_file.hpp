#pragma once

#include "os/directory.hpp"

// These classes read and write the bytes of a pack, which is a file of exported entries. The path
// "-" stands for standard input or output.
namespace syclcache::transfer {

inline constexpr std::string_view standard_stream = "-";

/// PackSource reads a file or a pipe once, from start to end.
class PackSource {
public:
  /// Throws InvalidValue for a terminal, a folder, or a file that cannot be opened.
  explicit PackSource(const std::string& path);

  /// Returns the name by which messages call it.
  const std::string& name() const { return file_.path(); }

  /// Returns how many bytes were read, which is 0 at the end. Throws std::system_error, or
  /// Interrupted even while it waits.
  std::size_t read(std::span<char> bytes);

private:
  os::File file_;
  /// The position in a regular file that we have opened. A stream keeps its own position.
  std::optional<std::uint64_t> offset_;
};

/// PackSink writes a pack. A file appears whole, at commit(), or not at all. A pipe or a device is
/// written directly.
class PackSink {
public:
  /// Throws InvalidValue for a terminal, a folder, or a file that cannot be created.
  explicit PackSink(const std::string& path);

  /// Returns whether the pack goes to what was standard output at construction, under whatever
  /// name.
  bool is_standard_output() const { return is_standard_output_; }

  std::uint64_t size() const { return size_; }

  void write(std::string_view bytes);
  void commit();

private:
  void create_beside(const std::string& path);

  /// The pack goes to the replacement if there is one, and else to the stream.
  std::optional<os::Directory> folder_;
  std::optional<os::AtomicFile> replacement_;
  os::File stream_{-1, ""};
  std::uint64_t size_ = 0;
  bool is_standard_output_;
};

} // namespace syclcache::transfer
