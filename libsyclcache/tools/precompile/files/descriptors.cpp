#include "precompile/files/descriptors.hpp"

#include "config/units.hpp"
#include "intel/device_image.hpp"
#include "os/text.hpp"
#include "precompile/files/allowance.hpp"
#include "precompile/files/limits.hpp"
#include "precompile/files/stored_payload.hpp"

#include <algorithm>
#include <cstring>

// Descriptors have neither a section nor a symbol that survives `strip`, so they are found by their
// shape. In words of 8 bytes, where a range is a pointer to its start and one past its end:
//
//   descriptor := (u16 1, u16 count, u32 0) images null null
//   image      := (u16 version, u8 4, u8 format, u32 0) target compile_options link_options
//                 [manifest range, in version 2] payload-range entry-range set-range
//   set        := name property-range
//   property   := name value (u32 type) size
namespace syclcache {
namespace {

constexpr std::uint64_t word_size = 8;
constexpr std::uint64_t descriptor_size = 4 * word_size;

struct DescriptorHead {
  std::uint16_t version;
  std::uint16_t count;
  std::uint32_t padding;
};

struct ImageHead {
  std::uint16_t version;
  std::uint8_t offload_kind;
  std::uint8_t format;
  std::uint32_t padding;
};

struct AddressRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

class DescriptorReader {
public:
  explicit DescriptorReader(HostElf& elf) : elf_(&elf) { allowance_.add_file(elf.file().size()); }

  /// Other data can start as a descriptor does, and is passed over. Once the first image has been
  /// recognised as well, whatever else is wrong is damage.
  void try_descriptor(std::uint64_t address, std::size_t count) {
    if (!elf_->contains(address, descriptor_size) || word(address, 2) != 0 ||
        word(address, 3) != 0) {
      return;
    }
    std::uint64_t record = word(address, 1);
    if (!is_image(record)) {
      return;
    }
    for (std::size_t index = 0; index < count; ++index) {
      try {
        record = read_image(record);
      } catch (const FormatError& error) {
        throw FormatError(concat("image ", images_.size(), ": ", error.what()));
      }
    }
  }

  std::vector<FoundImage> take_images() { return std::move(images_); }

private:
  std::uint64_t word(std::uint64_t record, std::uint64_t index) {
    return elf_->pointer_at(record + index * word_size);
  }

  bool is_image(std::uint64_t record) {
    constexpr std::uint8_t sycl_kind = 4;
    constexpr std::uint8_t last_format = 4;
    constexpr std::size_t max_target_size = 64;
    if (record == 0 || !elf_->contains(record, 2 * word_size)) {
      return false;
    }
    const auto head = elf_->read<ImageHead>(record);
    if (head.version == 0 || head.version > UINT8_MAX || head.offload_kind != sycl_kind ||
        head.format > last_format || head.padding != 0) {
      return false;
    }
    const std::string target = elf_->string_at(word(record, 1), max_target_size).value_or("");
    return !target.empty() &&
           std::ranges::all_of(target, [](char letter) { return letter > ' ' && letter <= '~'; });
  }

  std::string text(std::uint64_t address) {
    auto found = address == 0 ? std::string() : elf_->string_at(address, file_limits::text_size);
    if (!found) {
      throw FormatError("a name lies outside the file, or has no end");
    }
    allowance_.spend(sizeof(std::string) + found->size());
    return std::move(*found);
  }

  AddressRange range_at(std::uint64_t record, std::uint64_t index) {
    const AddressRange range{word(record, index), word(record, index + 1)};
    if (range.begin > range.end ||
        (range.begin != range.end && !elf_->contains(range.begin, range.end - range.begin))) {
      throw FormatError("a table or a payload lies outside the file");
    }
    return range;
  }

  template <class Read>
  auto read_table(AddressRange range, std::uint64_t record_words, Read read_record) {
    const std::uint64_t stride = record_words * word_size;
    if ((range.end - range.begin) % stride != 0) {
      throw FormatError("a table ends inside a record");
    }
    std::vector<decltype(read_record(range.begin))> records;
    for (std::uint64_t record = range.begin; record != range.end; record += stride) {
      records.push_back(read_record(record));
    }
    return records;
  }

  std::vector<std::string> read_entries(AddressRange range) {
    // The new offload driver's entries say that they are version 1, of kind 8. The old ones have
    // the address of their name in that place.
    constexpr std::uint64_t new_entry_mark = 0x0008'0001;
    constexpr std::uint64_t new_entry_words = 7;
    const std::uint64_t size = range.end - range.begin;
    const bool is_new = size != 0 && size % (new_entry_words * word_size) == 0 &&
                        word(range.begin, 1) == new_entry_mark && word(range.begin, 3) != 0;
    return read_table(range, is_new ? new_entry_words : 4,
                      [&](std::uint64_t entry) { return text(word(entry, is_new ? 3 : 1)); });
  }

  void read_byte_array(std::uint64_t address, std::uint64_t size, property& into) {
    if (size < word_size || !elf_->contains(address, size)) {
      reject_property(into, "lies outside the file");
    }
    const std::uint64_t length = size - word_size;
    const auto bits = elf_->read<std::uint64_t>(address);
    if (bits > length * 8 || length * 8 - bits >= 8) {
      reject_property(into, concat("claims ", bits, " bits but has ", length * 8));
    }
    allowance_.spend(length);
    into.value = elf_->file().bytes_at(elf_->offset_of(address, size) + word_size, length);
    into.unused_bits = static_cast<unsigned>(length * 8 - bits);
  }

  property read_property(std::uint64_t record) {
    enum Type : std::uint32_t { Number = 1, ByteArray = 2, Text = 3 };
    allowance_.spend(sizeof(property));
    property result{.name = text(word(record, 0))};
    const auto type = elf_->read<std::uint32_t>(record + 2 * word_size);
    const auto size = elf_->read<std::uint64_t>(record + 3 * word_size);
    if (type == Number) {
      result.value = static_cast<std::uint32_t>(size);
    } else if (type == ByteArray) {
      read_byte_array(word(record, 1), size, result);
    } else if (type == Text) {
      result.value = text(word(record, 1));
    } else {
      reject_property(result, concat("has the unknown type ", type));
    }
    return result;
  }

  property_set read_set(std::uint64_t record) {
    allowance_.spend(sizeof(property_set));
    return {text(word(record, 0)), read_table(range_at(record, 1), 4, [&](std::uint64_t entry) {
              return read_property(entry);
            })};
  }

  /// Returns the address of the next record.
  std::uint64_t read_image(std::uint64_t record) {
    if (!is_image(record)) {
      throw FormatError("its record is missing");
    }
    const std::uint16_t version = elf_->read<ImageHead>(record).version;
    if (version != 2 && version != 3) {
      throw InvalidValue(concat("its images have descriptor version ", version,
                                ", and only 2 and 3 are known. Run it under 'syclcache run', and "
                                "then use 'syclcache precompile --from-cache'."));
    }
    const std::uint64_t ranges = version == 2 ? 6 : 4;
    const AddressRange payload = range_at(record, ranges);
    const std::uint64_t size = payload.end - payload.begin;
    FoundImage image =
        image_stored_at(elf_->file(), size == 0 ? 0 : elf_->offset_of(payload.begin, size), size);
    allowance_.spend_on(image);
    image.target_spec = text(word(record, 1));
    // The CPU runtime's container has the same first bytes as the GPU driver's older one.
    if (image.kind == PayloadKind::GpuBinary && image.target_spec == cpu_target_spec) {
      image.kind = PayloadKind::CpuObject;
    }
    image.compile_options = text(word(record, 2));
    image.link_options = text(word(record, 3));
    image.entries = read_entries(range_at(record, ranges + 2));
    image.properties = read_table(range_at(record, ranges + 4), 3,
                                  [&](std::uint64_t set) { return read_set(set); });
    images_.push_back(std::move(image));
    return record + (ranges + 6) * word_size;
  }

  HostElf* elf_;
  Allowance allowance_;
  std::vector<FoundImage> images_;
};

void scan_for_descriptors(PagedFile& file, const HostElf::Segment& segment,
                          DescriptorReader& reader) {
  constexpr std::uint64_t step = std::uint64_t{64} << 10;
  const std::uint64_t first = (word_size - segment.address % word_size) % word_size;
  for (std::uint64_t done = first; done < segment.size; done += step) {
    const std::string part =
        file.bytes_at(segment.offset + done, std::min(step, segment.size - done));
    const char* const bytes = part.data();
    for (std::size_t position = 0, end = part.size(); position + word_size <= end;
         position += word_size) {
      DescriptorHead head;
      std::memcpy(&head, bytes + position, sizeof head);
      if (head.version == 1 && head.count != 0 && head.padding == 0) {
        reader.try_descriptor(segment.address + done + position, head.count);
      }
    }
  }
}

} // namespace

std::vector<FoundImage> read_described_images(HostElf& elf) {
  DescriptorReader reader(elf);
  for (const HostElf::Segment& segment : elf.segments()) {
    if (segment.may_hold_pointers) {
      scan_for_descriptors(elf.file(), segment, reader);
    }
  }
  return reader.take_images();
}

} // namespace syclcache
