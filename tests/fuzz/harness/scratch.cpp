#include "fuzz/harness/scratch.hpp"

#include "fuzz/harness/target.hpp"
#include "os/text.hpp"

#include <cstdlib>
#include <filesystem>

#include <fcntl.h>
#include <unistd.h>

namespace syclcache::fuzz {
namespace {

struct ScratchFolder {
  ScratchFolder() { expect(::mkdtemp(path.data()) != nullptr, "TMPDIR is writable"); }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path = std::filesystem::temp_directory_path() / "syclcache-fuzz-XXXXXX";
};

} // namespace

const std::string& scratch_folder() {
  static const ScratchFolder folder;
  return folder.path;
}

std::string scratch_file(std::string_view name, std::string_view bytes) {
  std::string path = concat(scratch_folder(), '/', name);
  // No O_TRUNC, after which ext4 writes a file to the disk as it is closed.
  const auto create = [&path] {
    return ::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  };
  int descriptor = create();
  if (descriptor < 0) {
    std::filesystem::create_directories(std::filesystem::path(path).parent_path());
    descriptor = create();
  }
  const os::File file(descriptor, path);
  file.write_at(bytes, 0);
  expect(::ftruncate(descriptor, static_cast<off_t>(bytes.size())) == 0, "TMPDIR is writable");
  return path;
}

os::File open_scratch_file(std::string_view name, std::string_view bytes) {
  return os::File::open(scratch_file(name, bytes), os::Links::Refuse).value();
}

} // namespace syclcache::fuzz
