#pragma once

#include "config/units.hpp"
#include "os/text.hpp"
#include "precompile/files/program_files.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

#include <cstring>

#include <elf.h>

namespace syclcache::test {

/// A module with a header and nothing else, and with `mark` as its bound.
inline std::string empty_spirv(std::uint32_t mark = 1) {
  const std::array<std::uint32_t, 5> header{0x07230203, 0x00010000, 0, mark, 0};
  return std::string(bytes_of(header));
}

struct ImageSample {
  std::uint64_t version = 2;
  std::string payload = empty_spirv();
  std::vector<std::string> entries = {"first", "second"};
  bool has_new_entries = false;
};

/// Writes what no compiler at hand does: a library of one segment, in which an address is also an
/// offset. As with lld, its pointers are zeros until they are relocated.
class ElfWriter {
public:
  struct Word {
    std::uint64_t value = 0;
    bool is_pointer = false;
  };
  using Words = std::vector<Word>;
  struct Range {
    Word begin;
    Word end;
  };

  Range bytes(std::string_view content) {
    file_.resize((file_.size() + 7) / 8 * 8);
    file_ += content;
    return {{file_.size() - content.size(), true}, {file_.size(), true}};
  }

  Word text(std::string_view content) { return bytes(concat(content, '\0')).begin; }

  Range words(const Words& content) {
    const Word begin = bytes("").begin;
    for (const Word& word : content) {
      if (word.is_pointer) {
        relocations_ += bytes_of(
            Elf64_Rela{file_.size(), R_X86_64_RELATIVE, static_cast<std::int64_t>(word.value)});
      }
      file_ += bytes_of(word.is_pointer ? std::uint64_t{0} : word.value);
    }
    return {begin, {file_.size(), true}};
  }

  Words record(std::uint64_t version, Range payload, Range entries, Range sets) {
    Words image{{version | 4U << 16}, text("spir64"), text("-compile"), text("-link")};
    image.resize(version == 2 ? 6 : 4);
    image.insert(image.end(),
                 {payload.begin, payload.end, entries.begin, entries.end, sets.begin, sets.end});
    return image;
  }

  void descriptor(Word records, std::uint64_t count) {
    words({{1 | count << 16}, records, {}, {}});
  }

  /// One descriptor. Each image has a number, 12 bits and a string as its properties.
  ElfWriter& images(const std::vector<ImageSample>& samples) {
    Words records;
    for (const ImageSample& sample : samples) {
      Words entries;
      for (const std::string& name : sample.entries) {
        const Words entry = sample.has_new_entries
                                ? Words{{}, {0x0008'0001}, {}, text(name), {}, {}, {}}
                                : Words{{}, text(name), {}, {}};
        entries.insert(entries.end(), entry.begin(), entry.end());
      }
      const Word bits = bytes(concat(bytes_of(std::uint64_t{12}), "a\x02")).begin;
      const Range properties = words({text("number"),
                                      {},
                                      {1},
                                      {7}, //
                                      text("bits"),
                                      bits,
                                      {2},
                                      {10}, //
                                      text("string"),
                                      text("words"),
                                      {3},
                                      {6}});
      const Words image = record(sample.version, bytes(sample.payload), words(entries),
                                 words({text("SYCL/set"), properties.begin, properties.end}));
      records.insert(records.end(), image.begin(), image.end());
    }
    descriptor(words(records).begin, samples.size());
    return name(DT_NULL, "__sycl_register_lib");
  }

  /// Adds to the dynamic strings and, unless the tag is DT_NULL, to the dynamic section.
  ElfWriter& name(std::int64_t tag, std::string_view content) {
    if (tag != DT_NULL) {
      tags_.insert(tags_.end(), {{static_cast<std::uint64_t>(tag)}, {strings_.size()}});
    }
    strings_ += concat(content, '\0');
    return *this;
  }

  std::string finish() {
    tags_.insert(tags_.end(), {{DT_STRTAB},
                               {bytes(strings_).begin.value},
                               {DT_STRSZ},
                               {strings_.size()},
                               {DT_RELA},
                               {bytes(relocations_).begin.value},
                               {DT_RELASZ},
                               {relocations_.size()},
                               {},
                               {}});
    const std::uint64_t dynamic = words(tags_).begin.value;
    const std::uint64_t size = file_.size();
    Elf64_Ehdr header{.e_type = ET_DYN,
                      .e_machine = EM_X86_64,
                      .e_phoff = sizeof header,
                      .e_phentsize = sizeof(Elf64_Phdr),
                      .e_phnum = 2};
    std::memcpy(header.e_ident, ELFMAG "\2\1\1", SELFMAG + 3);
    const std::string headers =
        concat(bytes_of(header), bytes_of(Elf64_Phdr{PT_LOAD, PF_R | PF_W, 0, 0, 0, size, size, 8}),
               bytes_of(Elf64_Phdr{PT_DYNAMIC, PF_R, dynamic, dynamic, 0, size - dynamic, 0, 8}));
    return file_.replace(0, headers.size(), headers);
  }

private:
  std::string file_ = std::string(sizeof(Elf64_Ehdr) + 2 * sizeof(Elf64_Phdr), '\0');
  std::string relocations_;
  std::string strings_ = std::string(1, '\0');
  Words tags_;
};

} // namespace syclcache::test
