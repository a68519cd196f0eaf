#include "support/files.hpp"

#include "os/text.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace syclcache::test {

namespace fs = std::filesystem;

Scratch::Scratch() : Scratch(fs::temp_directory_path()) {}

Scratch::Scratch(const std::string& parent)
    : path_(fs::canonical(parent) / "syclcache-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), path_);
  }
}

Scratch::~Scratch() {
  std::error_code ignored;
  // Tests leave read-only folders behind, which only root could empty.
  for (fs::recursive_directory_iterator item(path_, ignored), end; item != end;
       item.increment(ignored)) {
    if (fs::is_directory(item->symlink_status(ignored))) {
      fs::permissions(item->path(), fs::perms::owner_all, fs::perm_options::add, ignored);
    }
  }
  fs::remove_all(path_, ignored);
}

std::string Scratch::operator/(std::string_view name) const {
  return concat(path_, '/', name);
}

std::string Scratch::write(std::string_view name, std::string_view bytes) const {
  write_file(*this / name, bytes);
  return *this / name;
}

std::string Scratch::folder(std::string_view name) const {
  if (fs::create_directories(*this / name)) {
    fs::permissions(*this / name, fs::perms::owner_all);
  }
  return *this / name;
}

bool exists(const std::string& path) {
  return fs::exists(fs::symlink_status(path));
}

std::string read_file(const std::string& path) {
  std::string bytes(fs::file_size(path), '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    throw std::runtime_error("cannot read " + path);
  }
  return bytes;
}

void write_file(const std::string& path, std::string_view bytes) {
  fs::create_directories(fs::absolute(path).parent_path());
  if (fs::exists(path)) {
    fs::permissions(path, fs::perms::owner_write, fs::perm_options::add);
  }
  if (!(std::ofstream(path, std::ios::binary) << bytes << std::flush)) {
    throw std::runtime_error("cannot write " + path);
  }
}

void flip_byte(const std::string& path, std::uint64_t offset) {
  std::string bytes = read_file(path);
  bytes.at(offset) = static_cast<char>(~bytes.at(offset));
  write_file(path, bytes);
}

void make_older(const std::string& path, std::int64_t seconds) {
  fs::last_write_time(path, fs::last_write_time(path) - std::chrono::seconds(seconds));
}

std::vector<std::string> files_under(const std::string& folder) {
  std::vector<std::string> names;
  if (!fs::exists(folder)) {
    return names;
  }
  for (const auto& item : fs::recursive_directory_iterator(folder)) {
    if (item.is_symlink() || !item.is_directory()) {
      names.push_back(item.path().lexically_relative(folder));
    }
  }
  std::ranges::sort(names);
  return names;
}

} // namespace syclcache::test
