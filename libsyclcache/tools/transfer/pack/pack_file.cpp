#include "transfer/pack/pack_file.hpp"

#include "config/units.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <boost/filesystem/operations.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

namespace syclcache::transfer {
namespace {

/// Polling ends at a signal. This timeout only covers one that comes just before the wait begins,
/// or goes to another thread.
constexpr int signal_check_milliseconds = 200;

/// Unlike os::File::open(), it waits for the other end of a FIFO.
os::File open_stream(const std::string& path, int standard, int access) {
  const bool is_standard = path == standard_stream;
  const char* standard_name = standard == STDIN_FILENO ? "standard input" : "standard output";
  const std::string name = is_standard ? standard_name : path;
  const int descriptor = os::uninterrupted([&] {
    return is_standard
               ? os::system_calls.duplicate(standard)
               : os::system_calls.open(AT_FDCWD, path.c_str(), access | O_CLOEXEC | O_NOCTTY, 0);
  });
  if (descriptor < 0) {
    const std::string reason = std::generic_category().message(errno);
    throw InvalidValue(concat("cannot open ", name, ": ", reason, ". Name a pack's file."));
  }
  os::File file(descriptor, name);
  if (::isatty(descriptor) != 0) {
    throw InvalidValue(name +
                       " is a terminal, and a pack is not text. Name a file, or use a pipe.");
  }
  if (file.status().kind == os::FileKind::Directory) {
    throw InvalidValue(name + " is a folder. Name a pack's file here, and a cache with --dir.");
  }
  return file;
}

/// A deferred signal restarts read() and write(), but never poll().
void wait_until_ready(const os::File& file, short event) {
  pollfd wanted{file.descriptor(), event, 0};
  for (int ready = 0; ready == 0 || (ready < 0 && errno == EINTR);) {
    throw_if_interrupted();
    ready = ::poll(&wanted, 1, signal_check_milliseconds);
  }
}

bool names_standard_output(const std::string& path) {
  struct stat named{};
  struct stat output{};
  return path == standard_stream ||
         (::stat(path.c_str(), &named) == 0 && ::fstat(STDOUT_FILENO, &output) == 0 &&
          !S_ISCHR(named.st_mode) && named.st_dev == output.st_dev &&
          named.st_ino == output.st_ino);
}

/// Resolves symbolic links, so that a link to a pack goes on leading to it once it is replaced.
std::string behind_links(const std::string& path) {
  const std::string absolute = os::absolute_path(path);
  boost::system::error_code error;
  // Without a base, Boost asks for the working folder, and throws if that has been removed.
  const boost::filesystem::path resolved = boost::filesystem::canonical(absolute, "/", error);
  return error ? absolute : resolved.string();
}

} // namespace

PackSource::PackSource(const std::string& path) : file_(open_stream(path, STDIN_FILENO, O_RDONLY)) {
  if (path != standard_stream && file_.status().kind == os::FileKind::Regular) {
    offset_ = 0;
  }
}

std::size_t PackSource::read(std::span<char> bytes) {
  if (offset_) {
    throw_if_interrupted();
    const std::size_t count = file_.read_at(bytes, *offset_);
    *offset_ += count;
    return count;
  }
  for (;;) {
    wait_until_ready(file_, POLLIN);
    if (const ssize_t count = ::read(file_.descriptor(), bytes.data(), bytes.size()); count >= 0) {
      return count;
    }
    if (errno != EINTR && errno != EAGAIN) {
      os::throw_errno("read", name());
    }
  }
}

PackSink::PackSink(const std::string& path) : is_standard_output_(names_standard_output(path)) {
  if (path.empty()) {
    throw InvalidValue("the pack's name is empty. Name a file, or - for standard output.");
  }
  try {
    const auto status = is_standard_output_ ? std::nullopt : os::status_of(path);
    if (is_standard_output_) {
      stream_ = open_stream(std::string(standard_stream), STDOUT_FILENO, O_WRONLY);
    } else if (status && status->kind != os::FileKind::Regular) {
      stream_ = open_stream(path, STDOUT_FILENO, O_WRONLY);
    } else {
      create_beside(behind_links(path));
      if (status) {
        replacement_->file().set_permissions(status->permissions & 0777);
      }
    }
  } catch (const std::system_error& error) {
    throw InvalidValue(concat("cannot write ", path, ": ", error.code().message(),
                              ". Name a file in a folder that you may write to."));
  }
}

void PackSink::create_beside(const std::string& path) {
  const boost::filesystem::path file(path);
  folder_ = os::Directory::open(file.parent_path().string());
  if (!folder_ || path.ends_with('/')) {
    throw std::system_error(folder_ ? EISDIR : ENOENT, std::generic_category());
  }
  replacement_.emplace(*folder_, file.filename().string());
}

void PackSink::write(std::string_view bytes) {
  throw_if_interrupted();
  const std::uint64_t offset = size_;
  size_ += bytes.size();
  if (replacement_) {
    try {
      replacement_->file().write_at(bytes, offset);
    } catch (const std::system_error& error) {
      // The file's hidden name would mean nothing to the user.
      throw std::runtime_error(concat("cannot write ", replacement_->final_path(), ": ",
                                      error.code().message(),
                                      ". Make room, or name a file elsewhere."));
    }
    return;
  }
  while (!bytes.empty()) {
    wait_until_ready(stream_, POLLOUT);
    if (const ssize_t count = ::write(stream_.descriptor(), bytes.data(), bytes.size());
        count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno != EINTR && errno != EAGAIN) {
      os::throw_errno("write to", stream_.path());
    }
  }
}

void PackSink::commit() {
  if (!replacement_) {
    return;
  }
  // Unlike an entry, a pack cannot be built again by whoever finds it damaged.
  if (::fsync(replacement_->file().descriptor()) != 0 && errno != EINVAL) {
    os::throw_errno("write", replacement_->final_path());
  }
  throw_if_interrupted();
  replacement_->commit();
}

} // namespace syclcache::transfer
