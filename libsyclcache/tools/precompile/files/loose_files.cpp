#include "precompile/files/loose_files.hpp"

#include "config/units.hpp"
#include "image/archive.hpp"
#include "image/spirv.hpp"
#include "intel/device_image.hpp"
#include "intel/zebin.hpp"
#include "os/directory.hpp"
#include "os/text.hpp"
#include "precompile/files/allowance.hpp"
#include "precompile/files/limits.hpp"
#include "precompile/files/paths.hpp"
#include "precompile/files/stored_payload.hpp"

#include <algorithm>
#include <set>

namespace syclcache {
namespace {

/// The files of one image. Only the code must be there.
struct ImageParts {
  std::string code;
  std::string properties;
  std::string symbols;
};

std::string without_extension(const std::string& path) {
  const std::string_view name = base_name_of(path);
  const std::size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? path : path.substr(0, path.size() - name.size() + dot);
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

/// This also finds out whether the code is whole.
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
    allowance_.spend_on(image);
    if (image.kind == PayloadKind::Spirv || image.kind == PayloadKind::Bitcode) {
      image.target_spec = "spir64";
    } else if (image.kind != PayloadKind::Unknown) {
      image.target_spec = image.kind == PayloadKind::CpuObject ? cpu_target_spec : gpu_target_spec;
    }
    if (image.kind == PayloadKind::Spirv || image.target_spec == gpu_target_spec) {
      image.entries = kernels_in_code(image);
      for (const std::string& name : image.entries) {
        allowance_.spend(sizeof(std::string) + name.size());
      }
    }
    if (!parts.symbols.empty()) {
      image.entries = split(paid_text(parts.symbols), "\r\n");
    }
    if (!parts.properties.empty()) {
      try {
        image.properties = read_property_text(paid_text(parts.properties));
      } catch (const FormatError& error) {
        throw FormatError(concat(parts.properties, ": ", error.what()));
      }
    }
    return image;
  }

private:
  void note_file(const os::FileStatus& status) {
    if (files_.insert(number_of(status)).second) {
      allowance_.add_file(status.size);
    }
  }

  std::string paid_text(const std::string& path) {
    std::string text = text_of_file(path);
    note_file(os::status_of(path).value_or(os::FileStatus{}));
    allowance_.spend(text.size());
    return text;
  }

  Allowance allowance_;
  std::set<FileNumber> files_;
};

/// With the names as they are written.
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
  const std::string folder = folder_of(table);
  for (const std::string& path : {name.starts_with('/') ? name : concat(folder, '/', name), name,
                                  concat(folder, '/', base_name_of(name))}) {
    if (is_regular_file(path)) {
      return path;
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
  const std::string prefix = concat(base_name_of(without_extension(table)), '-');
  const auto folder = os::Directory::open(folder_of(table));
  os::Time newest = os::status_of(table).value_or(os::FileStatus{}).modified;
  std::string successor;
  for (const std::string& name : folder ? folder->names() : std::vector<std::string>()) {
    const bool fits = name.starts_with(prefix) && name.ends_with(".table") &&
                      is_hex(without_extension(name).substr(prefix.size()));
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

} // namespace

FoundImage read_code_file(const std::string& path) {
  const std::string stem = without_extension(path);
  return LooseImageReader().read({path, if_it_exists(stem + ".prop"), if_it_exists(stem + ".sym")});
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
  for (const std::string_view extension : {".spv", ".bin"}) {
    std::string path = concat(without_extension(property_path), extension);
    if (property_path.ends_with(".prop") && is_regular_file(path)) {
      return path;
    }
  }
  return std::nullopt;
}

} // namespace syclcache
