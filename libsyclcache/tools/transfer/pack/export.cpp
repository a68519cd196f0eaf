#include "transfer/pack/export.hpp"

#include "admin/own/listing.hpp"
#include "os/text.hpp"
#include "store/disk_tally.hpp"
#include "store/layout.hpp"
#include "store/trust.hpp"
#include "transfer/pack/manifest.hpp"
#include "transfer/pack/writer.hpp"

#include <algorithm>

namespace syclcache::transfer {
namespace {

/// An entry of up to this size is read before its member begins, and so can still be left out.
constexpr std::size_t export_piece_size = 4 << 20;

class Exporter {
public:
  Exporter(const std::string& root, Inputs inputs, ExportReport& report)
      : root_(root), inputs_(inputs), report_(report) {}

  /// Keeps the sound entries, with the sizes that they will have in the pack.
  Manifest survey(std::vector<StoredEntry>& entries, const admin::Catalog::ProgressSink& progress) {
    Manifest manifest{.has_inputs = inputs_ == Inputs::Keep};
    DiskTally tally;
    std::vector<StoredEntry> sound;
    for (const StoredEntry& entry : entries) {
      if (const auto outgoing = open(entry.key, {})) {
        sound.push_back({entry.key, outgoing->size()});
        tally.add(entry.key, outgoing->size());
      }
      progress(1);
    }
    entries = std::move(sound);
    manifest.entries = entries.size();
    manifest.disk_size = tally.total();
    return manifest;
  }

  void write(PackWriter& writer, const StoredEntry& entry) {
    const auto outgoing = open(entry.key, piece_.span());
    if (!outgoing) {
      return;
    }
    const std::uint64_t size = outgoing->size();
    if (disk_size(size) > disk_size(entry.size)) {
      // The manifest has no room for what has taken its place.
      ++report_.vanished;
      return;
    }
    writer.begin_member(member_name(entry.key), size);
    writer.write(piece_.view().substr(0, size));
    for (std::uint64_t offset = piece_.size(); offset < size; offset += piece_.size()) {
      writer.write(piece_.view().substr(0, outgoing->read_at(piece_.span(), offset)));
    }
    ++report_.exported;
    report_.size += size;
  }

private:
  /// Also reads its start. If there is nothing, the report says why.
  std::optional<OutgoingEntry> open(const Digest& key, std::span<char> start) {
    throw_if_interrupted();
    try {
      auto entry = OutgoingEntry::open(root_, key, inputs_);
      if (!entry || entry->is_withheld()) {
        ++(entry ? report_.withheld : report_.vanished);
        return std::nullopt;
      }
      entry->read_at(start, 0);
      return entry;
    } catch (const std::runtime_error& error) {
      ++report_.damaged;
      report_.errors.push_back(
          concat("left out ", key.hex(), ": ", error.what(), ". Run 'syclcache verify --repair'."));
      return std::nullopt;
    }
  }

  const std::string& root_;
  Inputs inputs_;
  ExportReport& report_;
  Buffer piece_{export_piece_size};
};

} // namespace

ExportReport export_pack(const std::string& root, const admin::Query& query, Inputs inputs,
                         PackSink& sink, const admin::StageWatcher& watcher,
                         const WithheldNotice& notice) {
  admin::Selection selection = admin::select_entries(root, query);
  // What programs would refuse to load must not become acceptable by way of a pack.
  check_root(root, StoreAccess::ReadOnly);
  std::vector<StoredEntry>& entries = selection.entries;
  std::ranges::sort(entries, {}, &StoredEntry::key);
  const auto count = [&entries] { return entries.size(); };

  ExportReport report{.errors = std::move(selection.errors)};
  Exporter exporter(root, inputs, report);
  const Manifest manifest =
      exporter.survey(entries, admin::begin_stage(watcher, "checking", count));
  if (report.withheld != 0 && notice) {
    notice(report.withheld);
  }

  const auto progress = admin::begin_stage(watcher, "packing", count);
  PackWriter writer(sink);
  writer.add_member(manifest_member, encode_manifest(manifest));
  for (const StoredEntry& entry : entries) {
    exporter.write(writer, entry);
    progress(1);
  }
  writer.add_member(end_member, encode_pack_end(report.exported));
  writer.finish();
  return report;
}

} // namespace syclcache::transfer
