#include "transfer/pack/catalog.hpp"

#include "config/units.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "store/entry_check.hpp"
#include "store/layout.hpp"
#include "transfer/pack/reader.hpp"

#include <map>

namespace syclcache::transfer {
namespace {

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

  admin::Pruning remove(const EntryTest& /*is_doomed*/, bool /*dry_run*/) override {
    refuse_change();
  }

private:
  [[noreturn]] void refuse_change() const {
    throw InvalidValue(pack_.name() + " is a pack, which cannot be changed. 'syclcache import' "
                                      "takes the sound entries out of it.");
  }

  /// Empty if there is none.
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

std::unique_ptr<admin::Catalog> open_pack(const std::string& path) {
  return std::make_unique<PackCatalog>(path);
}

} // namespace syclcache::transfer
