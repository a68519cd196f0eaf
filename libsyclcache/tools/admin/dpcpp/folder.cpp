#include "admin/dpcpp/folder.hpp"

#include "admin/dpcpp/item_files.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <system_error>
#include <tuple>

namespace syclcache::admin::dpcpp {
namespace {

constexpr Part all_parts[] = {Part::Source, Part::Binary, Part::Time, Part::Lock, Part::TimeLock};

std::string_view suffix_of(Part part) {
  constexpr std::string_view suffixes[] = {".src", ".bin", "_access_time.txt", ".lock",
                                           "_access_time.txt.lock"};
  return suffixes[static_cast<std::size_t>(part)];
}

} // namespace

bool Slot::has_same_item(const Slot& other) const {
  const auto identity = [](const Slot& slot, Part part) {
    const os::FileStatus file = slot.has(part) ? slot.files.at(part) : os::FileStatus();
    return std::tuple(file.kind, file.inode, file.size, file.modified);
  };
  return identity(*this, Part::Source) == identity(other, Part::Source) &&
         identity(*this, Part::Binary) == identity(other, Part::Binary);
}

Folder::Folder(os::Directory directory, std::vector<std::string> steps, FolderKind kind,
               std::optional<std::uint32_t> only)
    : directory_(std::move(directory)), steps_(std::move(steps)), kind_(kind) {
  if (only) {
    slots_.emplace(*only, look_at(*only));
  } else {
    list_again();
  }
}

void Folder::list_again() {
  slots_.clear();
  has_impostor_ = has_strangers_ = false;
  for (const std::string& name : directory_.names()) {
    const auto place = parse_name(name);
    if (!place) {
      has_strangers_ = true;
    } else if (const auto status = directory_.status_of(name)) {
      if (status->kind == os::FileKind::Regular) {
        slots_[place->first].files.emplace(place->second, *status);
      } else {
        has_impostor_ = has_strangers_ = true;
      }
    }
  }
}

Slot Folder::look_at(std::uint32_t number) const {
  Slot slot;
  // The locks come first. A writer that has let go of its own has then left its mark on the rest.
  for (const Part part : {Part::Lock, Part::TimeLock, Part::Source, Part::Binary, Part::Time}) {
    if (const auto status = directory_.status_of(name_of(number, part))) {
      slot.files.emplace(part, *status);
    }
  }
  return slot;
}

std::string Folder::stem_of(std::uint32_t number) const {
  return kind_ == FolderKind::Bitcode ? "ir" : std::to_string(number);
}

std::string Folder::name_of(std::uint32_t number, Part part) const {
  return concat(stem_of(number), suffix_of(part));
}

std::string Folder::path_of(std::uint32_t number, Part part) const {
  return directory_.path_of(name_of(number, part));
}

std::optional<std::pair<std::uint32_t, Part>> Folder::parse_name(std::string_view name) const {
  const std::string_view digits = name.substr(0, name.find_first_of("._"));
  // Spelling the name again refuses leading zeros, and numbers that do not fit.
  const auto number = static_cast<std::uint32_t>(
      kind_ == FolderKind::Bitcode ? 0 : parse_unsigned(digits).value_or(0));
  for (const Part part : all_parts) {
    if (name == name_of(number, part)) {
      return std::pair(number, part);
    }
  }
  return std::nullopt;
}

Digest Folder::key_of(std::uint32_t number) const {
  return Digest::of(concat(join(steps_, "/"), '/', stem_of(number)));
}

os::Time Folder::last_use_of(std::uint32_t number) const {
  const Slot& slot = slots_.at(number);
  try {
    const auto noted =
        slot.has(Part::Time) ? read_number(directory_, name_of(number, Part::Time)) : std::nullopt;
    if (noted && *noted <= INT64_MAX) {
      return os::Time(os::Duration(*noted));
    }
  } catch (const std::system_error&) { // NOLINT(bugprone-empty-catch): the files' times will do
  }
  // A time file is empty for a moment at each hit, and layouts before 2025 have none.
  os::Time latest;
  for (const auto& [part, file] : slot.files) {
    latest = std::max(latest, file.modified);
  }
  return latest;
}

StoredEntry Folder::entry_of(std::uint32_t number) const {
  return {key_of(number), slots_.at(number).item_size(), last_use_of(number)};
}

} // namespace syclcache::admin::dpcpp
