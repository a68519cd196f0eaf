#include "precompile/files/syclbin.hpp"

#include "config/units.hpp"
#include "os/text.hpp"

namespace syclcache {
namespace {

// The container has a header and one entry, which says where the content is. The content is:
//
//   a header, the modules, the IR images, the native images, the table of properties, padding to a
//   multiple of 8 bytes, and the table of code.
//
// A module is a set of kernels with their properties, and has a run of each kind of images. All
// properties are text, as in a .prop file.

constexpr std::string_view container_magic = "\x10\xff\x10\xad";
constexpr std::uint32_t content_magic = 0x53594249;
constexpr std::string_view state_set = "SYCLBIN/global metadata";

/// An Extent is a range of bytes, counted from the start of what holds it.
struct Extent {
  std::uint64_t offset;
  std::uint64_t size;
};

struct ContainerHeader {
  std::uint32_t magic;
  std::uint32_t version;
  std::uint64_t size;
  Extent entry;
};

struct ContainerEntry {
  std::uint64_t kinds_and_flags;
  Extent strings;
  Extent content;
};

struct ContentHeader {
  std::uint32_t magic;
  std::uint32_t version;
  std::uint32_t module_count;
  std::uint32_t ir_count;
  std::uint32_t native_count;
  std::uint32_t padding;
  std::uint64_t properties_size;
  std::uint64_t code_size;
  Extent properties;
};

struct ImageRun {
  std::uint32_t count;
  std::uint32_t first;
};

struct ModuleRecord {
  Extent properties;
  ImageRun ir;
  ImageRun native;
};

struct ImageRecord {
  Extent properties;
  Extent code;
};

/// Returns where a part of `whole` lies in the file.
Extent part_of(Extent whole, Extent part) {
  if (part.offset > whole.size || part.size > whole.size - part.offset) {
    throw FormatError("a table or an image lies outside its place");
  }
  return {whole.offset + part.offset, part.size};
}

/// Takes so many bytes off the front of `rest`.
Extent take_front(Extent& rest, std::uint64_t size) {
  const Extent front = part_of(rest, {0, size});
  rest = {rest.offset + size, rest.size - size};
  return front;
}

void check_syclbin_version(std::uint32_t version) {
  if (version != 1) {
    throw InvalidValue(concat("it is SYCLBIN of version ", version,
                              ", and only version 1, which DPC++ 2025.3 makes, is known. Run the "
                              "program under 'syclcache run', and then use 'syclcache precompile "
                              "--from-cache'."));
  }
}

std::vector<std::string> entries_in(const PropertySets& sets) {
  std::vector<std::string> entries;
  for (const property_set& set : sets) {
    if (set.name == "SYCL/kernel names" || set.name == "SYCL/exported symbols") {
      for (const property& symbol : set.properties) {
        entries.push_back(symbol.name);
      }
    }
  }
  return entries;
}

/// An image's own properties give its target as a triple, such as "spir64-unknown-unknown".
std::string target_spec_in(const PropertySets& sets) {
  const property* target = sets.empty() ? nullptr : find_property(sets, sets[0].name, "target");
  const auto* triple = target != nullptr ? std::get_if<std::string>(&target->value) : nullptr;
  return triple != nullptr ? triple->substr(0, triple->find('-')) : "";
}

class SyclbinReader {
public:
  explicit SyclbinReader(PagedFile& file) : file_(&file) { budget_.add_file(file.size()); }

  std::vector<FoundImage> read() && {
    Extent rest = find_content();
    const auto header = record_at<ContentHeader>(take_front(rest, sizeof(ContentHeader)), 0);
    if (header.magic != content_magic) {
      throw InvalidValue("it is device code from LLVM, but not SYCLBIN. Give the program that it "
                         "is linked into.");
    }
    check_syclbin_version(header.version);
    const Extent modules = take_front(rest, header.module_count * sizeof(ModuleRecord));
    const Extent ir_images = take_front(rest, header.ir_count * sizeof(ImageRecord));
    const Extent native_images = take_front(rest, header.native_count * sizeof(ImageRecord));
    properties_ = take_front(rest, header.properties_size);
    take_front(rest, (0 - header.properties_size) % 8);
    code_ = take_front(rest, header.code_size);

    const auto state = bundle_state_of(properties_at(header.properties));
    if (!state) {
      throw FormatError("it does not tell the state of its bundle");
    }
    state_ = {std::string(state_set), {{"state", static_cast<std::uint32_t>(*state)}}};
    for (std::uint64_t index = 0; index < header.module_count; ++index) {
      const auto module = record_at<ModuleRecord>(modules, index);
      add_images(module, ir_images, module.ir);
      add_images(module, native_images, module.native);
    }
    return std::move(images_);
  }

private:
  template <class Record>
  Record record_at(Extent table, std::uint64_t index) {
    return file_->read<Record>(part_of(table, {index * sizeof(Record), sizeof(Record)}).offset);
  }

  Extent find_content() {
    const auto header = file_->read<ContainerHeader>(0);
    check_syclbin_version(header.version);
    const Extent whole{0, file_->size()};
    return part_of(whole, record_at<ContainerEntry>(part_of(whole, header.entry), 0).content);
  }

  PropertySets properties_at(Extent extent) {
    const Extent text = part_of(properties_, extent);
    budget_.spend(text.size);
    const std::string bytes = file_->bytes_at(text.offset, text.size);
    try {
      return read_property_text(bytes);
    } catch (const FormatError&) {
      // The reader's remedies are for a file that somebody has typed.
      throw FormatError("its properties are malformed");
    }
  }

  void add_images(const ModuleRecord& module, Extent table, ImageRun run) {
    for (std::uint64_t index = 0; index < run.count; ++index) {
      const auto record = record_at<ImageRecord>(table, run.first + index);
      const Extent code = part_of(code_, record.code);
      FoundImage image = image_stored_at(*file_, code.offset, code.size);
      budget_.spend_on(image);
      image.target_spec = target_spec_in(properties_at(record.properties));
      image.kind = kind_for_target(image.kind, image.target_spec);
      image.properties = properties_at(module.properties);
      image.entries = entries_in(image.properties);
      std::erase_if(image.properties, [](const auto& set) { return set.name == state_set; });
      image.properties.push_back(state_);
      images_.push_back(std::move(image));
    }
  }

  PagedFile* file_;
  ReadBudget budget_;
  Extent properties_{};
  Extent code_{};
  property_set state_;
  std::vector<FoundImage> images_;
};

} // namespace

std::string_view name_of(BundleState state) {
  constexpr std::string_view names[] = {"input", "object", "executable"};
  return names[static_cast<std::size_t>(state)];
}

bool starts_as_syclbin(std::string_view start) {
  return start.starts_with(container_magic);
}

std::vector<FoundImage> read_syclbin(PagedFile& file) {
  return SyclbinReader(file).read();
}

std::optional<BundleState> bundle_state_of(const PropertySets& properties) {
  const property* state = find_property(properties, state_set, "state");
  if (state == nullptr) {
    return std::nullopt;
  }
  const auto* number = std::get_if<std::uint32_t>(&state->value);
  if (number == nullptr || *number > static_cast<std::uint32_t>(BundleState::Executable)) {
    reject_property(*state, "is not the state of a bundle");
  }
  return static_cast<BundleState>(*number);
}

} // namespace syclcache
