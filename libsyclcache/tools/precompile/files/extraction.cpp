#include "precompile/files/extraction.hpp"

#include "config/units.hpp"
#include "os/directory.hpp"
#include "os/text.hpp"

#include <system_error>

namespace syclcache {
namespace {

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

/// Leaves both files or neither.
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
