#include "os/replacement.hpp"

#include "os/machine.hpp"
#include "os/text.hpp"

namespace syclcache::os {
namespace {

File create_hidden_file(const Directory& folder, std::string& chosen_name) {
  for (;;) {
    chosen_name = concat(".syclcache.", random_number());
    if (auto file = folder.create_file(chosen_name, 0666)) {
      return std::move(*file);
    }
  }
}

} // namespace

Replacement::Replacement(const Directory& folder, std::string name)
    : folder_(folder), name_(std::move(name)), file_(create_hidden_file(folder, hidden_name_)) {}

Replacement::~Replacement() {
  if (!hidden_name_.empty()) {
    folder_.try_remove_file(hidden_name_);
  }
}

void Replacement::commit() {
  file_.flush();
  folder_.rename(hidden_name_, name_);
  hidden_name_.clear();
}

} // namespace syclcache::os
