#include "transfer/remote/remote.hpp"

#include "config/units.hpp"
#include "os/bytes.hpp"
#include "os/directory.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"
#include "store/tree.hpp"
#include "store/trust.hpp"

#include <algorithm>
#include <system_error>

#include <boost/filesystem/path.hpp>

#include <sys/stat.h>
#include <unistd.h>

namespace syclcache::transfer {
namespace {

constexpr std::size_t folder_piece_size = std::size_t{256} << 10;

/// Gives new folders their permissions at once, since another member's push may want in before a
/// chmod would come. Only one thread may be creating files meanwhile.
class ClearedUmask {
public:
  ClearedUmask() : previous_(::umask(0)) {}
  ClearedUmask(const ClearedUmask&) = delete;
  ClearedUmask& operator=(const ClearedUmask&) = delete;
  ~ClearedUmask() { ::umask(previous_); }

private:
  mode_t previous_;
};

/// Turns the failures of a step into those of a remote.
template <class Step>
auto as_remote_step(const Step& step) {
  try {
    return step();
  } catch (const std::system_error& error) {
    const int code = error.code().value();
    const bool is_full = code == ENOSPC || code == EDQUOT;
    const bool is_forbidden = code == EACCES || code == EPERM || code == EROFS;
    throw RemoteError(concat(error.what(), is_full ? ". Make room there"
                                           : is_forbidden
                                               ? ". Check its permissions, and how it is mounted"
                                               : ""));
  }
}

class FolderRemote final : public Remote {
public:
  FolderRemote(std::string path, os::Duration time_limit)
      : path_(std::move(path)), time_limit_(time_limit) {}

  void list(const std::string& folder, const NameVisitor& visit) override {
    as_remote_step([&] {
      const auto directory = open(folder);
      for (const std::string& name : directory ? directory->names() : std::vector<std::string>()) {
        check_may_go_on();
        const auto status = directory->status_of(name);
        if (status && status->kind != os::FileKind::Other) {
          visit({name, status->size, status->modified});
        }
      }
    });
  }

  void create_folder(const std::string& folder) override {
    as_remote_step([&] {
      os::Directory directory = os::Directory::open_or_create(path_, 0755);
      const os::FileStatus top = checked_status(directory);
      const ClearedUmask cleared;
      for (const std::string& name : split(folder, "/")) {
        const bool is_new = directory.create_directory(name, is_shared(top) ? 0775 : 0755);
        const auto inner = directory.open_directory(name);
        if (!inner) {
          throw RemoteError(directory.path_of(name) + " is not a folder. Move it away");
        }
        directory = *inner;
        if (is_new) {
          give_to_owner(top, directory.file());
        }
      }
    });
  }

  bool get(const std::string& path, const Receiver& receiver) override {
    const auto file = as_remote_step([&]() -> std::optional<os::File> {
      const auto directory = open(folder_of(path));
      return directory ? directory->open_file(name_in_folder(path), os::Access::Read)
                       : std::nullopt;
    });
    if (!file) {
      return false;
    }
    receiver.begin();
    Buffer piece(folder_piece_size);
    for (std::uint64_t offset = 0;; offset += piece.size()) {
      check_may_go_on();
      const std::size_t size = as_remote_step([&] { return file->read_at(piece.span(), offset); });
      if (!receiver.take(piece.view().substr(0, size)) || size < piece.size()) {
        return true;
      }
    }
  }

  void put(const std::string& path, const Body& body) override {
    as_remote_step([&] {
      const auto directory = open(folder_of(path));
      const auto top = os::status_of(path_);
      if (!directory || !top) {
        throw RemoteError(concat(path_, folder_of(path), "/ has gone. Push again"));
      }
      os::AtomicFile replacement(*directory, name_in_folder(path));
      const os::File& file = replacement.file();
      give_to_owner(*top, file);
      file.set_permissions(is_shared(*top) ? 0664 : 0644);
      write_body(body, file);
      // No later push would mend what an unplugged disk has left under an entry's name.
      if (::fsync(file.descriptor()) != 0 && errno != EINVAL) {
        os::throw_errno("write", replacement.final_path());
      }
      replacement.commit();
    });
  }

private:
  static std::string folder_of(const std::string& path) {
    return boost::filesystem::path(path).parent_path().string();
  }
  static std::string name_in_folder(const std::string& path) {
    return boost::filesystem::path(path).filename().string();
  }

  /// Root must not leave files in a user's folder that the user cannot replace.
  static void give_to_owner(const os::FileStatus& top, const os::File& created) {
    if (::geteuid() == 0 && top.owner != 0) {
      created.set_owner(top.owner, top.group);
    }
  }

  os::FileStatus checked_status(const os::Directory& top) const {
    const os::FileStatus status = top.file().status();
    os::check_symlink_owners(path_, status);
    return status;
  }

  void check_may_go_on() const {
    throw_if_interrupted();
    if (watch_.elapsed() >= time_limit_) {
      throw RemoteError(concat("the time limit of ", format_duration(time_limit_), " is up"));
    }
  }

  /// Follows no symbolic link below the remote's own folder. Returns nothing if it is absent.
  std::optional<os::Directory> open(const std::string& folder) const {
    auto directory = os::Directory::open(path_);
    if (directory) {
      checked_status(*directory);
    }
    for (const std::string& name : split(folder, "/")) {
      directory = directory ? directory->open_directory(name) : std::nullopt;
    }
    return directory;
  }

  void write_body(const Body& body, const os::File& file) const {
    Buffer buffer(folder_piece_size);
    for (std::uint64_t offset = 0; offset < body.size; offset += buffer.size()) {
      check_may_go_on();
      const auto piece =
          buffer.span().first(std::min<std::uint64_t>(buffer.size(), body.size - offset));
      body.read_at(piece, offset);
      file.write_at({piece.data(), piece.size()}, offset);
    }
  }

  /// It ends with a slash.
  const std::string path_;
  const os::Duration time_limit_;
  const os::Stopwatch watch_;
};

void check_remote_folder(const std::string& path, RemoteUse use) {
  const auto status = os::status_of(path);
  if (!status) {
    // A mistyped name, or a share that is not mounted, must not pass for an empty remote.
    const std::string parent = path.substr(0, path.rfind('/') + 1);
    if (use == RemoteUse::Pull || !os::status_of(parent)) {
      throw InvalidValue(concat("there is no folder ", use == RemoteUse::Pull ? path : parent,
                                ". Check its name, and mount or create it."));
    }
    return;
  }
  if (status->kind != os::FileKind::Directory) {
    throw InvalidValue(path + " is not a folder. For a pack, use 'export' and 'import'.");
  }
  try {
    check_root(path, StoreAccess::ReadOnly);
  } catch (const UnusableRoot& error) {
    const std::string_view cause = error.what();
    throw InvalidValue(concat(cause.substr(0, cause.rfind(". ")),
                              ". Run 'chmod go-w' on it, or 'chmod o-w,g+s' to share it with its "
                              "group. Mount a disk that has no permissions with umask=022."));
  }
  if (const auto tree = Tree::open(path); tree && tree->is_marked()) {
    throw InvalidValue(concat(path,
                              " is a cache, and a remote has another layout. Name a folder of "
                              "its own or, to copy between caches, run 'syclcache export "
                              "--dir FROM - | syclcache import --dir TO -'."));
  }
}

} // namespace

std::unique_ptr<Remote> open_folder_remote(const Address& address, RemoteUse use,
                                           os::Duration time_limit) {
  const std::string& path = address.path;
  try {
    check_remote_folder(path.substr(0, std::max<std::size_t>(path.size() - 1, 1)), use);
  } catch (const std::system_error& error) {
    throw InvalidValue(concat(error.what(), ". Check its name and its permissions."));
  }
  return std::make_unique<FolderRemote>(path, time_limit);
}

} // namespace syclcache::transfer
