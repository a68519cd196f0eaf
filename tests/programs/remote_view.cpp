// Shows a folder as a client of a network file system does, at its worst: names, their absence and
// attributes are remembered for a minute, locks stay within the mount, and a file that another view
// removes goes stale while it is open.
#define FUSE_USE_VERSION 31

#include <cerrno>
#include <cstdio>
#include <string_view>

#include <dirent.h>
#include <fcntl.h>
#include <fuse.h>
#include <unistd.h>

namespace {

constexpr char usage[] = "usage: remote_view FOLDER MOUNT_POINT [--hide-entries]\n"
                         "  --hide-entries   what a link has put in place is never found\n";

bool hides_entries = false;

/// The folder is the working directory.
const char* local(const char* path) {
  return path[1] == '\0' ? "." : path + 1;
}

bool is_hidden(std::string_view path) {
  constexpr std::size_t entry_name_size = 30;
  return hides_entries && path.size() - path.rfind('/') - 1 == entry_name_size;
}

int descriptor(const fuse_file_info* file) {
  return static_cast<int>(file->fh);
}

int answer(long result) {
  return result < 0 ? -errno : static_cast<int>(result);
}

int open_file(const char* path, mode_t mode, fuse_file_info* file) {
  const int opened = ::open(local(path), file->flags, mode);
  file->fh = opened;
  return opened < 0 ? -errno : 0;
}

int read_file(const char*, char* bytes, size_t size, off_t offset, fuse_file_info* file) {
  struct stat status{};
  if (::fstat(descriptor(file), &status) == 0 && status.st_nlink == 0) {
    return -ESTALE;
  }
  return answer(::pread(descriptor(file), bytes, size, offset));
}

int list(const char* path, void* names, fuse_fill_dir_t add, off_t, fuse_file_info*,
         fuse_readdir_flags) {
  DIR* folder = path != nullptr ? ::opendir(local(path)) : nullptr;
  if (folder == nullptr) {
    return -ESTALE;
  }
  while (const dirent* item = ::readdir(folder)) {
    add(names, item->d_name, nullptr, 0, {});
  }
  return ::closedir(folder);
}

void* configure(fuse_conn_info* connection, fuse_config* config) {
  connection->want &= ~(FUSE_CAP_READDIRPLUS | FUSE_CAP_AUTO_INVAL_DATA);
  config->entry_timeout = config->negative_timeout = config->attr_timeout = 60;
  config->use_ino = config->hard_remove = 1;
  return nullptr;
}

fuse_operations operations() {
  fuse_operations all{};
  all.init = configure;
  all.getattr = [](const char* path, struct stat* status, fuse_file_info* file) {
    if (file != nullptr) {
      return answer(::fstat(descriptor(file), status));
    }
    return is_hidden(path) ? -ENOENT : answer(::lstat(local(path), status));
  };
  all.mkdir = [](const char* path, mode_t mode) { return answer(::mkdir(local(path), mode)); };
  all.unlink = [](const char* path) { return answer(::unlink(local(path))); };
  all.rmdir = [](const char* path) { return answer(::rmdir(local(path))); };
  all.link = [](const char* from, const char* to) {
    return answer(::link(local(from), local(to)));
  };
  all.rename = [](const char* from, const char* to, unsigned) {
    return answer(::rename(local(from), local(to)));
  };
  all.chmod = [](const char* path, mode_t mode, fuse_file_info*) {
    return path != nullptr ? answer(::chmod(local(path), mode)) : -ESTALE;
  };
  all.utimens = [](const char* path, const timespec* times, fuse_file_info*) {
    return path != nullptr ? answer(::utimensat(AT_FDCWD, local(path), times, 0)) : -ESTALE;
  };
  all.create = open_file;
  all.open = [](const char* path, fuse_file_info* file) { return open_file(path, 0, file); };
  all.read = read_file;
  all.write = [](const char*, const char* bytes, size_t size, off_t offset, fuse_file_info* file) {
    return answer(::pwrite(descriptor(file), bytes, size, offset));
  };
  all.release = [](const char*, fuse_file_info* file) { return answer(::close(descriptor(file))); };
  all.opendir = [](const char* path, fuse_file_info*) {
    return answer(::access(local(path), R_OK));
  };
  all.readdir = list;
  return all;
}

} // namespace

int main(int argc, char** argv) {
  hides_entries = argc == 4 && std::string_view(argv[3]) == "--hide-entries";
  if (argc != (hides_entries ? 4 : 3) || ::chdir(argv[1]) != 0) {
    std::fputs(usage, stderr);
    return 2;
  }
  const fuse_operations all = operations();
  fuse_args arguments = FUSE_ARGS_INIT(1, argv);
  fuse* view = fuse_new(&arguments, &all, sizeof all, nullptr);
  return view != nullptr && fuse_mount(view, argv[2]) == 0 && fuse_loop(view) == 0 ? 0 : 1;
}
