#include "intel/device_image.hpp"

#include "image/spirv.hpp"
#include "intel/targets.hpp"
#include "intel/zebin.hpp"
#include "key/fields.hpp"
#include "os/bytes.hpp"
#include "os/compression.hpp"
#include "os/elf.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <set>

namespace syclcache {
namespace {

/// What a few compressed bytes can make us allocate. Ahead-of-time images reach hundreds of MiB.
constexpr std::uint64_t max_decompressed_size = std::uint64_t{1} << 30;

/// Removes trailing NULs, which callers pass because sizeof a string literal counts one.
std::string_view without_final_nuls(std::string_view bytes) {
  return bytes.substr(0, bytes.find_last_not_of('\0') + 1);
}

bool is_text(std::string_view bytes) {
  return std::none_of(bytes.begin(), bytes.end(), [](char byte) {
    return static_cast<unsigned char>(byte) < ' ' &&
           white_space.find(byte) == std::string_view::npos;
  });
}

std::optional<ImageFormat> format_by_magic(std::string_view bytes) {
  if (is_spirv(bytes)) {
    return ImageFormat::Spirv;
  }
  if (os::is_elf(bytes) || is_archive(bytes)) {
    return ImageFormat::Native;
  }
  return std::nullopt;
}

void refuse_unusable(std::string_view bytes) {
  if (without_final_nuls(bytes).empty()) {
    throw FormatError("the image is empty, or all zeros");
  }
  if (bytes.starts_with(bitcode_magic) || bytes.starts_with("\xde\xc0\x17\x0b")) {
    throw FormatError("the image is LLVM bitcode; translate it to SPIR-V with llvm-spirv");
  }
  if (bytes.starts_with("\x07\x23\x02\x03")) {
    throw FormatError("the image is big-endian SPIR-V; drivers take only little-endian SPIR-V");
  }
  if (is_compressed(bytes)) {
    throw FormatError("the image is compressed twice; compress it once at most");
  }
}

ImageFormat format_of(std::string_view bytes, image_format declared) {
  const std::optional<ImageFormat> found = format_by_magic(bytes);
  const auto contradiction = [&](std::string_view claim) {
    const char* actual = found == ImageFormat::Spirv          ? "SPIR-V"
                         : found == ImageFormat::Native       ? "a native binary"
                         : is_text(without_final_nuls(bytes)) ? "text"
                                                              : "binary data of an unknown kind";
    return FormatError(concat("the image's format is given as ", claim, ", but it is ", actual));
  };
  switch (declared) {
  case image_format::detect:
    if (found) {
      return *found;
    }
    if (is_text(without_final_nuls(bytes))) {
      throw FormatError("the image is text; if it is OpenCL C, give its format as source");
    }
    throw FormatError(concat("the image is neither SPIR-V, ELF, an ocloc archive nor zstd: it "
                             "starts with the bytes ",
                             to_hex(bytes.substr(0, 8))));
  case image_format::spirv:
    if (found != ImageFormat::Spirv) {
      throw contradiction("spirv");
    }
    return ImageFormat::Spirv;
  case image_format::source:
    if (found || without_final_nuls(bytes).find('\0') != std::string_view::npos) {
      throw contradiction("source");
    }
    return ImageFormat::Source;
  case image_format::native:
    // A driver may have a container that we do not know.
    if (found == ImageFormat::Spirv || (!found && is_text(without_final_nuls(bytes)))) {
      throw contradiction("native");
    }
    return ImageFormat::Native;
  }
  throw FormatError(concat(static_cast<int>(declared), " is not an image format"));
}

/// Returns a decompressed copy of the code that a caller hands us. Throws FormatError if a driver
/// could not take it, or if it is not of the declared format.
Image read_payload(std::string_view bytes, image_format declared) {
  std::string code =
      is_compressed(bytes) ? decompress(bytes, max_decompressed_size) : std::string(bytes);
  refuse_unusable(code);
  const ImageFormat format = format_of(code, declared);
  if (format == ImageFormat::Source) {
    code.resize(without_final_nuls(code).size());
  } else if (format == ImageFormat::Spirv) {
    check_spirv_lengths(code);
  }
  return Image::owning(format, std::move(code));
}

constexpr std::string_view constants_set = "SYCL/specialization constants";
constexpr std::uint32_t padding_id = UINT32_MAX;

/// One scalar of a constant, or padding.
struct ConstantMember {
  std::uint32_t id;
  std::uint64_t offset;
  std::uint64_t size;
};

std::vector<ConstantMember> members_of(const property& constant) {
  const std::vector<std::uint64_t> numbers = numbers_in(constant, sizeof(std::uint32_t));
  if (numbers.empty() || numbers.size() % 3 != 0) {
    reject_property(constant, "is not a list of a constant's ids, offsets and sizes");
  }
  std::vector<ConstantMember> members;
  for (std::size_t at = 0; at < numbers.size(); at += 3) {
    members.push_back({static_cast<std::uint32_t>(numbers[at]), numbers[at + 1], numbers[at + 2]});
    if (members.back().id != padding_id &&
        (members.back().size == 0 || members.back().size > sizeof(std::uint64_t))) {
      reject_property(constant, concat("has a scalar of ", members.back().size, " bytes"));
    }
  }
  return members;
}

/// Throws FormatError if the description of a named specialization constant is malformed.
void check_named_constants(const PropertySets& sets) {
  for (const property_set& set : sets) {
    if (set.name == constants_set) {
      for (const property& constant : set.properties) {
        members_of(constant);
      }
    }
  }
}

using Names = std::vector<std::string>;

Names sorted(Names names) {
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

Names without(Names names, const Names& sorted_unwanted) {
  std::erase_if(names, [&](const std::string& name) {
    return std::binary_search(sorted_unwanted.begin(), sorted_unwanted.end(), name);
  });
  return names;
}

/// Drivers take C strings, so they would see less than we do.
void check_c_strings(const image_description& description) {
  const auto has_nul = [](const std::string& text) { return text.find('\0') != std::string::npos; };
  if (has_nul(description.compile_options) || has_nul(description.link_options)) {
    throw FormatError("the image's options hold a NUL");
  }
  for (const std::string& kernel : description.kernels) {
    if (kernel.empty() || has_nul(kernel)) {
      throw FormatError(concat('\'', printable(kernel), "' cannot be the name of a kernel"));
    }
  }
}

void check_properties(const PropertySets& sets) {
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const property_set& set : sets) {
    for (const property& entry : set.properties) {
      check_unused_bits(entry);
      if (!seen.emplace(set.name, entry.name).second) {
        reject_property(entry, concat("is given twice in [", printable(set.name), ']'));
      }
    }
  }
}

std::string target_spec_of(const DeviceImage& image, std::string_view given) {
  const bool is_intel_spec = given == gpu_target_spec || given == cpu_target_spec;
  if (image.code.format() != ImageFormat::Native) {
    if (!given.empty() && given != "spir64" && !is_intel_spec) {
      throw FormatError(concat("the target spec '", printable(given),
                               "' does not suit SPIR-V or source; leave it empty"));
    }
    return image.code.format() == ImageFormat::Spirv ? "spir64" : "";
  }
  if (!given.empty() && !is_intel_spec) {
    throw FormatError(concat("the target spec of a native image is ", gpu_target_spec, " or ",
                             cpu_target_spec, ", not '", printable(given), '\''));
  }
  const std::string& target = image.requirements.compile_target;
  const std::string_view implied = target == cpu_target_spec ? cpu_target_spec : gpu_target_spec;
  if (!given.empty() && !target.empty() && given != implied) {
    throw FormatError(concat("the target spec ", given, " contradicts the compile_target '",
                             printable(target), '\''));
  }
  return std::string(given.empty() ? implied : given);
}

void note_target(const ArchiveMember& binary, DeviceImage& image) {
  const ZebinTarget notes = zebin_target(binary.bytes);
  // A member's name is the size of a pointer, a dot, and the target.
  const Target* named = target_named(binary.name.substr(binary.name.find('.') + 1));
  const std::vector<const Target*> family = targets_of_family(notes.product_family);
  if (const std::uint32_t version = architecture_of_device(notes.ip_version, 0); version != 0) {
    image.built_for.push_back(version);
  } else if (named != nullptr) {
    image.built_for.push_back(named->ip_version);
  } else if (family.empty()) {
    image.has_unknown_target = true;
  } else {
    for (const Target* target : family) {
      image.built_for.push_back(target->ip_version);
    }
  }
}

/// Fills in what it was built for, and returns its kernels.
Names read_gpu_binaries(DeviceImage& image) {
  const std::string_view bytes = image.code.bytes();
  const std::vector<ArchiveMember> binaries =
      is_archive(bytes) ? binaries_in_archive(bytes) : std::vector{ArchiveMember{.bytes = bytes}};
  if (binaries.empty()) {
    throw FormatError("the archive holds no binary for a device");
  }
  Names kernels;
  for (const ArchiveMember& binary : binaries) {
    note_target(binary, image);
    for (std::string& name : native_kernel_names(binary.bytes)) {
      kernels.push_back(std::move(name));
    }
  }
  return kernels;
}

/// Returns the imports and exports that the properties list, or nothing if they have neither set.
std::optional<Linkage> listed_linkage(const PropertySets& sets) {
  Linkage linkage;
  bool is_listed = false;
  for (const property_set& set : sets) {
    const bool imported = set.name == "SYCL/imported symbols";
    if (imported || set.name == "SYCL/exported symbols") {
      is_listed = true;
      for (const property& symbol : set.properties) {
        (imported ? linkage.imports : linkage.exports).push_back(symbol.name);
      }
    }
  }
  return is_listed ? std::optional(std::move(linkage)) : std::nullopt;
}

void read_symbols(const Names& described_kernels, DeviceImage& image) {
  Names own_kernels;
  Linkage own;
  if (image.code.format() == ImageFormat::Spirv) {
    own_kernels = sorted(spirv_kernel_names(image.code.bytes()));
    own = spirv_linkage(image.code.bytes());
    // So that a malformed constant is reported now, and not by the call that first sets one.
    spirv_constants(image.code.bytes());
    own.exports = sorted(without(std::move(own.exports), own_kernels));
    std::erase_if(own.imports, may_be_built_in);
  } else if (image.target_spec == gpu_target_spec) {
    own_kernels = sorted(read_gpu_binaries(image));
  }
  const Linkage linkage = listed_linkage(image.properties).value_or(own);
  image.exports = sorted(without(linkage.exports, own_kernels));
  image.imports = sorted(without(without(linkage.imports, image.exports), own_kernels));
  // DPC++ lists an image's exported functions among its kernels.
  image.kernels = described_kernels.empty()
                      ? std::move(own_kernels)
                      : sorted(without(without(described_kernels, image.exports), own.exports));
}

Digest identity_of(const DeviceImage& image) {
  std::string fields;
  append_field(fields, name_of(image.code.format()),
               concat(image.code.digest().hex(), ' ', image.code.bytes().size()));
  append_field(fields, "target_spec", image.target_spec);
  append_field(fields, "compile_options", image.compile_options);
  append_field(fields, "link_options", image.link_options);
  for (const std::string& kernel : image.kernels) {
    append_field(fields, "kernel", kernel);
  }
  for (const property_set& set : image.properties) {
    append_field(fields, "set", set.name);
    for (const property& entry : set.properties) {
      append_field(fields, "property", entry.name);
      if (const auto* number = std::get_if<std::uint32_t>(&entry.value)) {
        append_field(fields, "number", bytes_of(*number));
      } else {
        append_field(fields, concat("bytes-", entry.unused_bits),
                     std::get<std::string>(entry.value));
      }
    }
  }
  return Digest::of(fields);
}

} // namespace

Constants split_named_constant(const DeviceImage& image, std::string_view name,
                               std::string_view value) {
  const property* constant = find_property(image.properties, constants_set, name);
  if (constant == nullptr) {
    return {};
  }
  const std::vector<ConstantMember> members = members_of(*constant);
  std::uint64_t size = 0;
  for (const ConstantMember& member : members) {
    size = std::max(size, member.offset + member.size);
  }
  if (value.size() != size) {
    throw FormatError(concat("the specialization constant '", printable(name), "' has ", size,
                             " bytes, and the value has ", value.size()));
  }
  Constants shares;
  for (const ConstantMember& member : members) {
    if (member.id != padding_id) {
      shares.emplace(member.id, value.substr(member.offset, member.size));
    }
  }
  return shares;
}

ImagePointer make_device_image(const image_description& description) {
  check_c_strings(description);
  check_properties(description.properties);
  DeviceImage image{.code = read_payload(description.bytes, description.format),
                    .compile_options = description.compile_options,
                    .link_options = description.link_options,
                    .properties = description.properties,
                    .requirements = read_requirements(description.properties)};
  check_named_constants(image.properties);
  image.target_spec = target_spec_of(image, description.target_spec);
  read_symbols(description.kernels, image);
  image.identity = identity_of(image);
  image.label =
      description.label.empty() ? image.identity.short_hex() : printable(description.label);
  return std::make_shared<const DeviceImage>(std::move(image));
}

} // namespace syclcache
