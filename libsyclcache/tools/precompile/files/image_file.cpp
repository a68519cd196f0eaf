#include "precompile/files/image_file.hpp"

#include "config/units.hpp"
#include "os/text.hpp"
#include "precompile/files/found_image.hpp"
#include "precompile/files/host_elf.hpp"
#include "precompile/files/loose_files.hpp"
#include "precompile/files/syclbin.hpp"

#include <algorithm>
#include <cstring>
#include <system_error>

#include <boost/filesystem/path.hpp>

namespace syclcache {
namespace {

/// A file hands each of its descriptors to this function of DPC++'s runtime when it is loaded.
constexpr std::string_view registration_function = "__sycl_register_lib";

// Descriptors have neither a section nor a symbol that survives `strip`, so they are found by their
// shape. In words of 8 bytes, where a range is a pointer to its start and one past its end:
//
//   descriptor := (u16 1, u16 count, u32 0) images null null
//   image      := (u16 version, u8 4, u8 format, u32 0) target compile_options link_options
//                 [manifest range, in version 2] payload-range entry-range set-range
//   set        := name property-range
//   property   := name value (u32 type) size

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
  explicit DescriptorReader(HostElf& elf) : elf_(&elf) { budget_.add_file(elf.file().size()); }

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
    budget_.spend(sizeof(std::string) + found->size());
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
    budget_.spend(length);
    into.value = elf_->file().bytes_at(elf_->offset_of(address, size) + word_size, length);
    into.unused_bits = static_cast<unsigned>(length * 8 - bits);
  }

  property read_property(std::uint64_t record) {
    enum Type : std::uint32_t { Number = 1, ByteArray = 2, Text = 3 };
    budget_.spend(sizeof(property));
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
    budget_.spend(sizeof(property_set));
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
    budget_.spend_on(image);
    image.target_spec = text(word(record, 1));
    image.kind = kind_for_target(image.kind, image.target_spec);
    image.compile_options = text(word(record, 2));
    image.link_options = text(word(record, 3));
    image.entries = read_entries(range_at(record, ranges + 2));
    image.properties = read_table(range_at(record, ranges + 4), 3,
                                  [&](std::uint64_t set) { return read_set(set); });
    images_.push_back(std::move(image));
    return record + (ranges + 6) * word_size;
  }

  HostElf* elf_;
  ReadBudget budget_;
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

/// Returns the images of all of the file's descriptors, in the order of their addresses. Throws
/// FormatError for damage, and InvalidValue for an unknown version or a limit that is passed.
std::vector<FoundImage> read_described_images(HostElf& elf) {
  DescriptorReader reader(elf);
  for (const HostElf::Segment& segment : elf.segments()) {
    if (segment.may_hold_pointers) {
      scan_for_descriptors(elf.file(), segment, reader);
    }
  }
  return reader.take_images();
}

template <class Read>
auto explaining_failures(const std::string& path, Read read) {
  const auto failure = [&](const auto&... parts) {
    return InvalidValue(concat("cannot read ", path, ": ", parts...));
  };
  try {
    return read();
  } catch (const InvalidValue& error) {
    throw failure(error.what());
  } catch (const FormatError& error) {
    throw failure("it is cut short or damaged (", error.what(), "). Make or copy it again.");
  } catch (const std::system_error& error) {
    throw failure(error.what(), '.');
  }
}

std::string start_of_file(PagedFile& file) {
  return file.bytes_at(0, std::min<std::uint64_t>(file.size(), sizeof(Elf64_Ehdr)));
}

/// A static library starts with an index of symbols or an object, and ocloc's archives have
/// neither.
bool is_static_library(std::string_view start) {
  constexpr std::size_t magic_size = 8;
  constexpr std::size_t name_size = 16;
  if (kind_of_payload(start) != PayloadKind::GpuArchive) {
    return false;
  }
  const std::string_view name = trim(start.substr(magic_size, name_size));
  return name == "/" || name == "/SYM64/" || name.ends_with(".o/");
}

InputKind kind_by_start(std::string_view start, std::string_view path) {
  if (is_host_elf(start)) {
    return InputKind::HostElf;
  }
  if (starts_as_syclbin(start)) {
    return InputKind::Syclbin;
  }
  const PayloadKind payload = kind_of_payload(start);
  if (payload == PayloadKind::Spirv) {
    return InputKind::Spirv;
  }
  if (payload == PayloadKind::GpuBinary ||
      (payload == PayloadKind::GpuArchive && !is_static_library(start))) {
    return InputKind::GpuBinary;
  }
  if (start.starts_with("[Code|") || start.starts_with("[Code]") || path.ends_with(".table")) {
    return InputKind::Table;
  }
  return start.starts_with("[SYCL/") || path.ends_with(".prop") ? InputKind::Properties
                                                                : InputKind::Other;
}

[[noreturn]] void refuse_other_file(std::string_view start) {
  const auto refusal = [](std::string_view cause) {
    return InvalidValue(concat(cause, ". Give an x86-64 executable or shared library, SPIR-V, a "
                                      "GPU binary, SYCLBIN, or a .table or .prop file."));
  };
  const auto unlinked = [](std::string_view what) {
    return InvalidValue(concat("it is ", what,
                               ", whose device code has not been through the device link. Give "
                               "the executable or shared library that it is linked into."));
  };
  if (start.empty()) {
    throw refusal("it is empty");
  }
  if (is_static_library(start)) {
    throw unlinked("a static library");
  }
  if (kind_of_payload(start) == PayloadKind::Bitcode) {
    throw InvalidValue("it is LLVM bitcode. Give the SPIR-V that llvm-spirv makes of it.");
  }
  if (start.starts_with("#!")) {
    throw InvalidValue("it is not ELF but a script. Give the program that it starts, or the "
                       "folder with the libraries that it loads.");
  }
  if (!start.starts_with(ELFMAG)) {
    throw refusal("it is not ELF, nor any other kind of file with device images");
  }
  if (start.size() < sizeof(Elf64_Ehdr)) {
    throw FormatError("it ends inside its ELF header");
  }
  const auto header = ByteReader(start).read<Elf64_Ehdr>();
  if (header.e_ident[EI_CLASS] == ELFCLASS32) {
    throw refusal("it is a 32-bit ELF file");
  }
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
      header.e_machine != EM_X86_64) {
    throw refusal("it is an ELF file for another kind of machine");
  }
  if (header.e_type == ET_REL) {
    throw unlinked("an object file");
  }
  throw refusal("it is an ELF file, but not a program");
}

void number_images(ImageFile& file) {
  for (std::size_t index = 0; index < file.images.size(); ++index) {
    file.images[index].file = file.path;
    file.images[index].name = file.images.size() == 1 ? file.path : concat(file.path, '#', index);
  }
}

ImageFile read_host_file(HostElf& elf, bool may_have_images) {
  ImageFile result{
      .path = elf.file().path(), .kind = InputKind::HostElf, .needs = elf.library_needs()};
  if (may_have_images) {
    result.images = read_described_images(elf);
    number_images(result);
  }
  return result;
}

ImageFile read_named_file(const std::string& path) {
  PagedFile file(path);
  const std::string start = start_of_file(file);
  ImageFile result{.path = path, .kind = kind_by_start(start, path)};
  switch (result.kind) {
  case InputKind::HostElf: {
    HostElf elf(file);
    elf.check_is_whole();
    return read_host_file(elf, true);
  }
  case InputKind::Spirv:
  case InputKind::GpuBinary:
    result.images.push_back(read_code_file(path));
    break;
  case InputKind::Syclbin:
    result.images = read_syclbin(file);
    number_images(result);
    break;
  case InputKind::Table:
    result.images = read_table_file(path);
    number_images(result);
    break;
  case InputKind::Properties:
    if (const auto code = code_beside(path)) {
      result.images.push_back(read_code_file(*code));
    } else {
      result.lone_properties = read_property_file(path);
    }
    break;
  case InputKind::Folder:
  case InputKind::Other:
    refuse_other_file(start);
  }
  return result;
}

} // namespace

std::string folder_of(const std::string& path) {
  const boost::filesystem::path folder = boost::filesystem::path(path).parent_path();
  return folder.empty() ? "." : folder.string();
}

InputKind kind_of_file(const std::string& path) {
  return explaining_failures(path, [&] {
    if (os::status_of(path).value_or(os::FileStatus{}).kind == os::FileKind::Directory) {
      return InputKind::Folder;
    }
    PagedFile file(path);
    return kind_by_start(start_of_file(file), path);
  });
}

ImageFile read_image_file(const std::string& path) {
  return explaining_failures(path, [&] { return read_named_file(path); });
}

std::optional<ImageFile> read_if_host_elf(const std::string& path) {
  return explaining_failures(path, [&]() -> std::optional<ImageFile> {
    PagedFile file(path);
    if (!is_host_elf(start_of_file(file))) {
      return std::nullopt;
    }
    HostElf elf(file);
    return read_host_file(elf, elf.may_have_dynamic_symbol(registration_function));
  });
}

} // namespace syclcache
