#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Everything here throws on failure, which fails the test.
namespace syclcache::test {

/// A new private folder, removed with all that it holds.
class Scratch {
public:
  Scratch();
  explicit Scratch(const std::string& parent);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::string& path() const { return path_; }

  /// The path of something inside, which need not exist.
  std::string operator/(std::string_view name) const;

  /// These create something inside and return its path.
  std::string write(std::string_view name, std::string_view bytes) const;
  std::string folder(std::string_view name) const;

private:
  std::string path_;
};

bool exists(const std::string& path);
std::string read_file(const std::string& path);

/// Replaces the file's content, even if it is read-only. Missing folders are created.
void write_file(const std::string& path, std::string_view bytes);

/// Inverts the byte's bits, so a second call undoes the first.
void flip_byte(const std::string& path, std::uint64_t offset);

/// Moves the modification time into the past.
void make_older(const std::string& path, std::int64_t seconds);

/// The sorted paths, relative to the folder, of everything below it but folders. Empty if the
/// folder does not exist.
std::vector<std::string> files_under(const std::string& folder);

} // namespace syclcache::test
