#pragma once

#include "os/file.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// A journal carries notes from a program to the pool that builds ahead of it. It is a file in
// memory that both have mapped. So the program keeps no descriptor, makes no system call for most
// notes, and never waits for the pool.
namespace syclcache {

/// A note is a field with one of these names.
namespace journal_note {
/// The value is from encode_device(). Devices are numbered from 0 in the order of these notes.
inline constexpr std::string_view device = "device";
/// An entry has answered a request. The value is the bytes of its key's digest.
inline constexpr std::string_view hit = "hit";
/// The program is about to build, or to wait for a build. The value has the fields `device`, `key`
/// and, if there was room for it, `record`.
inline constexpr std::string_view miss = "miss";
/// The compiler has refused a request. The value is its key.
inline constexpr std::string_view failure = "failure";
/// The next miss is for a part of this image. The value has the fields `device` and `record`.
inline constexpr std::string_view image = "image";
} // namespace journal_note

/// Maps as much of a journal as is in use.
class JournalMapping {
public:
  /// Throws std::system_error.
  explicit JournalMapping(const os::File& file);
  JournalMapping(const JournalMapping&) = delete;
  JournalMapping& operator=(const JournalMapping&) = delete;
  ~JournalMapping();

  struct Header;
  Header& header() const { return *static_cast<Header*>(start_); }

  /// Returns the start of the notes, of which so many bytes are then mapped, or null if the file
  /// is shorter. Earlier pointers become invalid.
  char* reach(std::uint64_t size);

private:
  std::uint64_t file_size_;
  std::size_t size_;
  void* start_;
};

/// The program's end of a journal. A forked child must neither use nor destroy it.
class JournalWriter {
public:
  /// Takes the result of create_file(). The writer counts as alive for as long as it has the file
  /// mapped, which also ends with a kill or an exec. Throws std::system_error.
  explicit JournalWriter(const os::File& file);

  static os::File create_file();
  /// Opens the file again, for the reader. Throws std::system_error.
  static os::File open_for_reader(const os::File& file);

  /// Appends a note, unless the journal is full.
  void append(std::string_view name, std::string_view value);
  /// Returns whether so many bytes still leave room for all the small notes that may follow.
  bool has_ample_room(std::uint64_t size) const;
  /// Tells the reader that the program is exiting.
  void end();

  /// Tells the reader how many bytes the program has allocated on devices so far.
  void set_allocated(std::uint64_t bytes);

  /// Returns whether the reader has left for good, or has shown no sign of life for seconds.
  bool is_abandoned() const;
  /// Returns whether workers are building ahead of the program.
  bool is_helped() const;
  /// Returns whether workers may be holding some of a device's memory.
  bool is_device_shared() const;

private:
  JournalMapping mapping_;
  os::MappedLock lock_;
  std::uint64_t capacity_;
};

/// The pool's end of a journal. Its destruction abandons the journal.
class JournalReader {
public:
  /// Throws std::system_error.
  explicit JournalReader(os::File file) : file_(std::move(file)), mapping_(file_) {}
  ~JournalReader();

  /// Returns the notes that are new since the last call, and frees their memory. The writer takes
  /// each call for a sign of life.
  std::string take();
  /// Returns whether the program has exited or died. Notes may be left to take.
  bool has_ended() const;
  std::uint64_t allocated() const;
  void set_helped(bool is_helped);
  void set_device_shared(bool is_shared);

private:
  os::File file_;
  JournalMapping mapping_;
  std::uint64_t taken_ = 0;
};

} // namespace syclcache
