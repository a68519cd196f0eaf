#include "transfer/pack/operations.hpp"

#include "admin/listing.hpp"
#include "config/units.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "store/entry.hpp"
#include "store/layout.hpp"
#include "store/trust.hpp"
#include "transfer/pack/format.hpp"

#include <algorithm>
#include <map>
#include <system_error>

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
  /// Opens the entry and reads its first bytes into `start`. If it returns nothing, the report has
  /// the reason.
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

/// Refuses a pack that exceeds the limit, since it would evict all that is there, and then a part
/// of itself.
void refuse_if_oversized(const PackReader& pack, std::uint64_t max_size) {
  const Manifest& manifest = pack.manifest();
  if (max_size != 0 &&
      (manifest.disk_size > max_size || manifest.entries > max_size / block_size)) {
    throw InvalidValue(concat(pack.name(), " needs ", format_size(manifest.disk_size),
                              ", which is more than the cache's limit of ", format_size(max_size),
                              ". Raise it with 'syclcache limit SIZE', or export fewer entries."));
  }
}

/// Returns whether the cache had the entry already.
bool import_entry(PackReader& pack, const PackedEntry& entry, Importer& importer,
                  ImportReport& report) {
  try {
    IncomingEntry incoming(importer, entry.size, entry.key);
    for (std::string_view piece = pack.read(); !piece.empty(); piece = pack.read()) {
      incoming.add(piece);
    }
    return incoming.finish() == ImportStatus::Present;
  } catch (const FormatError& error) {
    ++report.damaged;
    report.errors.push_back(concat("left out ", entry.key.hex(), ", which is damaged in ",
                                   pack.name(), ": ", error.what(), '.'));
    return false;
  }
}

/// A listing cannot go back in the stream, so it keeps the keys and details of all entries.
constexpr std::uint64_t max_listed_text_size = std::uint64_t{1} << 30;

class PackCatalog final : public admin::Catalog {
public:
  explicit PackCatalog(const std::string& path)
      : root_(path == standard_stream ? path : os::absolute_path(path)), pack_(path) {}

  admin::Layout layout() const override { return admin::Layout::Syclcache; }
  const std::string& root() const override { return root_; }
  std::uint64_t estimate_count() override { return pack_.manifest().entries; }

  std::vector<std::string> scan(const Visitor& visit) override {
    std::uint64_t text_size = 0;
    try {
      while (const auto entry = pack_.next()) {
        EntryCheck check(entry->size, entry->key);
        admin::DescribedEntry described{{entry->key, entry->size}, entry_path(root_, entry->key)};
        described.problem = damage_in_member(check);
        if (described.problem.empty()) {
          text_size += check.finish().binary_offset();
          if (text_size > max_listed_text_size) {
            return {pack_.name() + " is too large to be listed. Import it, and list the cache."};
          }
          described.file.last_used = described.summary.emplace(check.summary()).details.created;
        }
        if (const auto [place, is_new] = entries_.emplace(entry->key, std::move(described));
            is_new) {
          visit({&place->second.file, 1});
        }
      }
    } catch (const DamagedPack& damage) {
      return {damage.sentence(pack_.name())};
    }
    return {};
  }

  std::optional<admin::DescribedEntry> describe(const StoredEntry& entry) const override {
    return entries_.at(entry.key);
  }

  admin::Verification verify(bool repair, const ProgressSink& progress) override {
    if (repair) {
      refuse_change();
    }
    admin::Verification result;
    try {
      while (const auto entry = pack_.next()) {
        EntryCheck check(entry->size, entry->key);
        if (std::string damage = damage_in_member(check); !damage.empty()) {
          result.problems.push_back({entry->key, entry_path(root_, entry->key),
                                     admin::problem_kind::damaged, std::move(damage)});
        }
        ++result.checked;
        progress(1);
      }
    } catch (const DamagedPack& damage) {
      result.problems.push_back({std::nullopt, root_, admin::problem_kind::damaged, damage.what()});
    }
    result.notes = pack_.passed_over();
    return result;
  }

  admin::Pruning remove(const EntryTest& /*should_remove*/, bool /*dry_run*/) override {
    refuse_change();
  }

private:
  [[noreturn]] void refuse_change() const {
    throw InvalidValue(pack_.name() + " is a pack, which cannot be changed. 'syclcache import' "
                                      "takes the sound entries out of it.");
  }

  /// Reads the current member, and returns what is wrong with it, or an empty string.
  std::string damage_in_member(EntryCheck& check) {
    try {
      for (std::string_view piece = pack_.read(); !piece.empty(); piece = pack_.read()) {
        check.add(piece);
      }
      check.finish();
      return "";
    } catch (const FormatError& error) {
      return error.what();
    }
  }

  std::string root_;
  PackReader pack_;
  std::map<Digest, admin::DescribedEntry> entries_;
};

} // namespace

ExportReport export_pack(const std::string& root, const admin::Query& query, Inputs inputs,
                         PackSink& sink, const admin::StageWatcher& watcher,
                         const WithheldNotice& notice) {
  admin::Query widened = query;
  // A profile holds inputs.
  widened.with_profiles = inputs == Inputs::Keep;
  admin::Selection selection = admin::select_entries(root, widened);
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

ImportReport import_pack(const Settings& settings, const std::string& path,
                         const admin::StageWatcher& watcher) {
  Importer importer(settings);
  PackReader pack(path);
  refuse_if_oversized(pack, importer.max_size());

  ImportReport report;
  std::vector<Digest> present;
  const auto progress =
      admin::begin_stage(watcher, "importing", [&pack] { return pack.manifest().entries; });
  try {
    while (const auto entry = pack.next()) {
      if (import_entry(pack, *entry, importer, report)) {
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
  report.counts = importer.counts();
  // They keep their age: a job that sends its copy of a cache back has not used all of it.
  if (report.counts.evictions != 0) {
    report.present_and_evicted = std::ranges::count_if(
        present, [&](const Digest& key) { return !os::status_of(entry_path(settings.dir, key)); });
  }
  report.passed_over = pack.passed_over();
  return report;
}

std::unique_ptr<admin::Catalog> open_pack(const std::string& path) {
  return std::make_unique<PackCatalog>(path);
}

} // namespace syclcache::transfer
