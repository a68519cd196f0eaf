#pragma once

#include "os/replacement.hpp"

// Where a pack's bytes come from and go to. The path "-" stands for standard input or output.
namespace syclcache::transfer {

inline constexpr std::string_view standard_stream = "-";

/// A file or a pipe, read once from start to end.
class PackSource {
public:
  /// Throws InvalidValue for a terminal, a folder, or a file that cannot be opened.
  explicit PackSource(const std::string& path);

  /// For messages.
  const std::string& name() const { return file_.path(); }

  /// 0 at the end. Throws std::system_error, or Interrupted even while it waits.
  std::size_t read(std::span<char> bytes);

private:
  os::File file_;
  /// Set for a file that we have opened. A stream has a position of its own.
  std::optional<std::uint64_t> offset_;
};

/// A file appears whole, at commit(), or not at all. A pipe or a device is written as it is.
class PackSink {
public:
  /// Throws InvalidValue for a terminal, a folder, or a file that cannot be created.
  explicit PackSink(const std::string& path);

  /// Whether the pack goes where standard output did when this was made, under whatever name.
  bool is_standard_output() const { return is_standard_output_; }

  std::uint64_t size() const { return size_; }

  void write(std::string_view bytes);
  void commit();

private:
  void create_beside(const std::string& path);

  /// The pack goes to the replacement if there is one, and else to the stream.
  std::optional<os::Directory> folder_;
  std::optional<os::Replacement> replacement_;
  os::File stream_{-1, ""};
  std::uint64_t size_ = 0;
  bool is_standard_output_;
};

} // namespace syclcache::transfer
