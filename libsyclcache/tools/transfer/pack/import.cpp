#include "transfer/pack/import.hpp"

#include "config/units.hpp"
#include "os/bytes.hpp"
#include "store/layout.hpp"
#include "transfer/pack/reader.hpp"

#include <algorithm>
#include <system_error>

namespace syclcache::transfer {
namespace {

/// Such a pack would evict all that is there, and then a part of itself.
void refuse_if_oversized(const PackReader& pack, std::uint64_t max_size) {
  const Manifest& manifest = pack.manifest();
  if (max_size != 0 &&
      (manifest.disk_size > max_size || manifest.entries > max_size / block_size)) {
    throw InvalidValue(concat(pack.name(), " needs ", format_size(manifest.disk_size),
                              ", which is more than the cache's limit of ", format_size(max_size),
                              ". Raise it with 'syclcache limit SIZE', or export fewer entries."));
  }
}

/// Whether the cache had it already.
bool import_entry(PackReader& pack, const PackedEntry& entry, Intake& intake,
                  ImportReport& report) {
  try {
    Arrival arrival(intake, entry.size, entry.key);
    for (std::string_view piece = pack.read(); !piece.empty(); piece = pack.read()) {
      arrival.add(piece);
    }
    return arrival.finish() == Admission::Present;
  } catch (const FormatError& error) {
    ++report.damaged;
    report.errors.push_back(concat("left out ", entry.key.hex(), ", which is damaged in ",
                                   pack.name(), ": ", error.what(), '.'));
    return false;
  }
}

} // namespace

ImportReport import_pack(const Settings& settings, const std::string& path,
                         const admin::StageWatcher& watcher) {
  Intake intake(settings);
  PackReader pack(path);
  refuse_if_oversized(pack, intake.max_size());

  ImportReport report;
  std::vector<Digest> present;
  const auto progress =
      admin::begin_stage(watcher, "importing", [&pack] { return pack.manifest().entries; });
  try {
    while (const auto entry = pack.next()) {
      if (import_entry(pack, *entry, intake, report)) {
        present.push_back(entry->key);
      }
      progress(1);
    }
    report.complete = true;
  } catch (const DamagedPack& damage) {
    report.errors.push_back(damage.sentence(pack.name()));
  } catch (const std::system_error& error) {
    report.errors.push_back(concat(error.what(), ". Import the pack again once that is mended."));
  }
  report.counts = intake.counts();
  // They keep their age: a job that sends its copy of a cache back has not used all of it.
  if (report.counts.evictions != 0) {
    report.present_and_evicted = std::ranges::count_if(
        present, [&](const Digest& key) { return !os::status_of(entry_path(settings.dir, key)); });
  }
  report.passed_over = pack.passed_over();
  return report;
}

} // namespace syclcache::transfer
