#include "precompile/files/loose_files.hpp"

#include "config/units.hpp"
#include "image/spirv.hpp"
#include "intel/device_image.hpp"
#include "intel/zebin.hpp"
#include "os/directory.hpp"
#include "os/text.hpp"
#include "precompile/files/found_image.hpp"
#include "precompile/files/image_file.hpp"

#include <algorithm>
#include <set>
#include <system_error>

#include <boost/filesystem/path.hpp>

namespace syclcache {
namespace {

namespace fs = boost::filesystem;

/// ImageParts names the files of one image. Only the code is required.
struct ImageParts {
  std::string code;
  std::string properties;
  std::string symbols;
};

std::string with_extension(const std::string& path, const char* extension) {
  return fs::path(path).replace_extension(extension).string();
}

bool is_regular_file(const std::string& path) {
  const auto status = os::status_of(path);
  return status && status->kind == os::FileKind::Regular;
}

std::string if_it_exists(const std::string& path) {
  return is_regular_file(path) ? path : "";
}

std::string text_of_file(const std::string& path) {
  auto text = os::read_file(path, file_limits::text_size);
  if (!text) {
    throw InvalidValue(concat("there is no file ", path, ". Check the path."));
  }
  return std::move(*text);
}

/// Returns the names of the kernels, and checks on the way that the code is whole.
std::vector<std::string> kernels_in_code(const FoundImage& image) {
  const std::string bytes = image.read();
  if (image.kind == PayloadKind::Spirv) {
    check_spirv_lengths(bytes);
    return spirv_kernel_names(bytes);
  }
  if (image.kind != PayloadKind::GpuArchive) {
    return native_kernel_names(bytes);
  }
  const std::vector<ArchiveMember> members = binaries_in_archive(bytes);
  if (members.empty()) {
    throw FormatError("the archive holds no binary for a device");
  }
  return native_kernel_names(members.front().bytes);
}

class LooseImageReader {
public:
  FoundImage read(const ImageParts& parts) {
    PagedFile file(parts.code);
    note_file(file.identity()->status);
    FoundImage image = image_stored_at(file, 0, file.size());
    budget_.spend_on(image);
    if (image.kind == PayloadKind::Spirv || image.kind == PayloadKind::Bitcode) {
      image.target_spec = "spir64";
    } else if (image.kind != PayloadKind::Unknown) {
      image.target_spec = image.kind == PayloadKind::CpuObject ? cpu_target_spec : gpu_target_spec;
    }
    if (image.kind == PayloadKind::Spirv || image.target_spec == gpu_target_spec) {
      image.entries = kernels_in_code(image);
      for (const std::string& name : image.entries) {
        budget_.spend(sizeof(std::string) + name.size());
      }
    }
    if (!parts.symbols.empty()) {
      image.entries = split(read_counted_text(parts.symbols), "\r\n");
    }
    if (!parts.properties.empty()) {
      try {
        image.properties = read_property_text(read_counted_text(parts.properties));
      } catch (const FormatError& error) {
        throw FormatError(concat(parts.properties, ": ", error.what()));
      }
    }
    return image;
  }

private:
  void note_file(const os::FileStatus& status) {
    if (files_.insert(number_of(status)).second) {
      budget_.add_file(status.size);
    }
  }

  std::string read_counted_text(const std::string& path) {
    std::string text = text_of_file(path);
    note_file(os::status_of(path).value_or(os::FileStatus{}));
    budget_.spend(text.size());
    return text;
  }

  ReadBudget budget_;
  std::set<FileNumber> files_;
};

/// Returns the rows of a .table file, with the names as they are written there.
std::vector<ImageParts> rows_of_table(const std::string& path) {
  const std::vector<std::string> lines = split(text_of_file(path), "\r\n");
  if (lines.empty() || !lines.front().starts_with("[Code") || !lines.front().ends_with(']')) {
    throw FormatError("its first line is not like [Code|Properties|Symbols]");
  }
  const std::vector<std::string> titles = split(lines.front(), "[|]");
  std::vector<ImageParts> rows;
  for (std::size_t line = 1; line < lines.size(); ++line) {
    const std::vector<std::string> cells = split(lines[line], "|");
    if (cells.size() != titles.size() || lines[line].find('\0') != std::string::npos) {
      throw FormatError(concat("row ", line, " does not have ", titles.size(), " file names"));
    }
    const auto cell = [&](std::string_view title) {
      const auto column = std::ranges::find(titles, title);
      return column == titles.end() ? std::string() : cells[column - titles.begin()];
    };
    rows.push_back({cells.front(), cell("Properties"), cell("Symbols")});
  }
  return rows;
}

/// icpx writes names relative to its working folder, which is where it puts the table too. The
/// last place is for files that were moved together.
std::string locate_listed_file(const std::string& name, const std::string& table) {
  if (name.empty()) {
    return name;
  }
  const fs::path folder = folder_of(table);
  const fs::path listed = name;
  for (const fs::path& path :
       {listed.is_absolute() ? listed : folder / listed, listed, folder / listed.filename()}) {
    if (is_regular_file(path.string())) {
      return path.string();
    }
  }
  throw InvalidValue(concat("it lists ", name,
                            ", which is not there. icpx leaves SPIR-V in TMPDIR even with "
                            "-save-temps; compile again, or give the program itself."));
}

bool lists_bitcode(const std::vector<ImageParts>& rows) {
  return !rows.empty() && rows.front().code.ends_with(".bc");
}

/// After STEM.table, which lists bitcode, icpx writes STEM-XXXXXX.table with the same rows and the
/// translated code. Those of earlier compilations stay in the folder, and are older.
std::vector<ImageParts> translated_rows(const std::string& table,
                                        const std::vector<ImageParts>& rows) {
  const std::string prefix = concat(fs::path(table).stem().string(), '-');
  const auto folder = os::Directory::open(folder_of(table));
  os::Time newest = os::status_of(table).value_or(os::FileStatus{}).modified;
  std::string successor;
  for (const std::string& name : folder ? folder->names() : std::vector<std::string>()) {
    const bool fits = name.starts_with(prefix) && name.ends_with(".table") &&
                      is_hex(with_extension(name, "").substr(prefix.size()));
    if (const auto status = fits ? folder->status_of(name) : std::nullopt;
        status && status->modified >= newest) {
      newest = status->modified;
      successor = folder->path_of(name);
    }
  }
  std::vector<ImageParts> translated;
  if (!successor.empty()) {
    translated = rows_of_table(successor);
  }
  if (lists_bitcode(translated) ||
      !std::ranges::equal(rows, translated, {}, &ImageParts::properties, &ImageParts::properties)) {
    throw InvalidValue(concat("it lists LLVM bitcode, which no driver is given. Give the ", prefix,
                              "XXXXXX.table that lists the SPIR-V, or the program itself."));
  }
  return translated;
}

struct ExtractedNames {
  const FoundImage* image;
  std::string code;
  std::string properties;
};

std::string_view extension_for(PayloadKind kind) {
  return kind == PayloadKind::Spirv ? ".spv" : kind == PayloadKind::Bitcode ? ".bc" : ".bin";
}

std::vector<ExtractedNames> names_for_extraction(std::span<const ImageFile> files) {
  constexpr std::size_t digits = 4;
  std::vector<ExtractedNames> names;
  for (const ImageFile& file : files) {
    for (const FoundImage& image : file.images) {
      std::string stem = concat(names.size());
      stem.insert(0, digits - std::min(digits, stem.size()), '0');
      names.push_back({&image, concat(stem, extension_for(image.kind)), concat(stem, ".prop")});
    }
  }
  return names;
}

os::Directory open_extraction_folder(const std::string& path,
                                     std::span<const ExtractedNames> all_names) {
  try {
    os::Directory folder = os::Directory::open_or_create(path, 0777);
    for (const ExtractedNames& names : all_names) {
      for (const std::string& name : {names.code, names.properties}) {
        if (folder.status_of(name)) {
          throw InvalidValue(concat(folder.path_of(name), " exists already, so nothing was "
                                                          "extracted. Give an empty folder."));
        }
      }
    }
    return folder;
  } catch (const std::system_error& error) {
    throw InvalidValue(concat(error.what(), ". Give a folder that you can write to."));
  }
}

/// Writes the image's two files, and leaves either both or neither.
void write_extracted_image(const os::Directory& folder, const ExtractedNames& names) {
  std::vector<std::string> created;
  const auto write = [&](const std::string& name, std::string_view bytes) {
    const auto file = folder.create_file(name, 0666);
    if (!file) {
      throw std::system_error(std::make_error_code(std::errc::file_exists), folder.path_of(name));
    }
    created.push_back(name);
    file->write_at(bytes, 0);
    file->flush();
  };
  try {
    write(names.properties, write_property_text(names.image->properties));
    write(names.code, names.image->read());
  } catch (...) {
    for (const std::string& name : created) {
      folder.try_remove_file(name);
    }
    throw;
  }
}

} // namespace

FoundImage read_code_file(const std::string& path) {
  FoundImage image = LooseImageReader().read({path, if_it_exists(with_extension(path, ".prop")),
                                              if_it_exists(with_extension(path, ".sym"))});
  image.file = path;
  return image;
}

std::vector<FoundImage> read_table_file(const std::string& path) {
  std::vector<ImageParts> rows = rows_of_table(path);
  if (lists_bitcode(rows)) {
    rows = translated_rows(path, rows);
  }
  LooseImageReader reader;
  std::vector<FoundImage> images;
  for (const ImageParts& row : rows) {
    try {
      images.push_back(
          reader.read({locate_listed_file(row.code, path), locate_listed_file(row.properties, path),
                       locate_listed_file(row.symbols, path)}));
    } catch (const FormatError& error) {
      throw FormatError(concat(row.code, ": ", error.what()));
    }
  }
  return images;
}

PropertySets read_property_file(const std::string& path) {
  return read_property_text(text_of_file(path));
}

std::optional<std::string> code_beside(const std::string& property_path) {
  for (const char* extension : {".spv", ".bin"}) {
    std::string path = with_extension(property_path, extension);
    if (property_path.ends_with(".prop") && is_regular_file(path)) {
      return path;
    }
  }
  return std::nullopt;
}

Extraction extract_images(std::span<const ImageFile> files, const std::string& folder) {
  const std::vector<ExtractedNames> all_names = names_for_extraction(files);
  const os::Directory directory = open_extraction_folder(folder, all_names);
  Extraction result;
  for (const ExtractedNames& names : all_names) {
    try {
      write_extracted_image(directory, names);
      result.paths.emplace(names.image, directory.path_of(names.code));
    } catch (const std::runtime_error& error) {
      result.failures.push_back(concat("cannot extract ", names.image->name, ": ", error.what()));
    }
  }
  return result;
}

} // namespace syclcache
