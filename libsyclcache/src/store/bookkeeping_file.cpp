#include "store/bookkeeping_file.hpp"

#include "os/log.hpp"
#include "store/layout.hpp"

namespace syclcache {

BookkeepingFile::BookkeepingFile(const Tree& tree, const std::string& name, os::Duration patience) {
  const Tree opened = tree.kept_open();
  file_ = opened.open_bookkeeping(name);
  lock_.emplace(*file_, os::Duration::zero());
  try {
    const std::string mark = name + stalled_suffix;
    const bool is_marked = opened.directory().status_of(mark).has_value();
    if (is_marked && lock_->held()) {
      opened.directory().try_remove_file(mark);
    } else if (!is_marked && lock_->is_busy() && lock_.emplace(*file_, patience).is_busy()) {
      opened.open_bookkeeping(mark);
    }
  } catch (const std::runtime_error& error) {
    log::debug(error.what());
  }
}

} // namespace syclcache
