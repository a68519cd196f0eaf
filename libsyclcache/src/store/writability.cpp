#include "store/writability.hpp"

#include "os/text.hpp"
#include "store/layout.hpp"
#include "store/tree.hpp"
#include "store/trust.hpp"

#include <algorithm>
#include <system_error>

#include <unistd.h>

namespace syclcache {

void check_writable(const std::string& root) {
  // What counts is the tree, or else the folder in which it would be created.
  std::string path = concat(root, '/', tree_name);
  while (::access((path + "/.").c_str(), W_OK) != 0) {
    if (errno != ENOENT || path == "/") {
      const std::string reason = std::generic_category().message(errno);
      throw UnusableRoot(concat("cannot write to ", root, ": ", reason,
                                ". Choose another cache root, or set SYCLCACHE_MODE=read-only "
                                "for programs that only use it."));
    }
    if (os::status_of(path, os::Links::Refuse) && !os::status_of(path)) {
      throw UnusableRoot(path + " is a symbolic link that leads nowhere. Create the folder that it "
                                "names, or remove the link.");
    }
    path.resize(std::max<std::size_t>(path.rfind('/'), 1));
  }
  if (const auto tree = Tree::open(root)) {
    tree->check_is_not_foreign();
  }
}

} // namespace syclcache
