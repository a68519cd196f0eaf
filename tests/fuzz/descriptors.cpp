// The input is a file that `inspect` and `precompile` are given: mostly a program or a library.
#include "config/units.hpp"
#include "fuzz/harness/scratch.hpp"
#include "fuzz/harness/target.hpp"
#include "image/properties.hpp"
#include "precompile/files/found_image.hpp"
#include "precompile/files/image_file.hpp"

#include <algorithm>

namespace syclcache::fuzz {
namespace {

void check_found_image(const FoundImage& image, std::size_t file_size) {
  expect(image.stored_size <= file_size && image.size <= file_limits::image_size,
         "an image lies in its file, and keeps to the limit");
  if (const auto code = attempt(image.read)) {
    expect(code->size() == image.size, "an image has the size that was announced");
  }
  for (const property_set& set : image.properties) {
    for (const property& entry : set.properties) {
      check_unused_bits(entry);
    }
  }
  accepts([&] { read_requirements(image.properties); });
  if (const auto text = attempt([&] { return write_property_text(image.properties); })) {
    expect(write_property_text(read_property_text(*text)) == *text,
           "properties that are extracted read back");
  }
}

void fuzz_descriptors(std::string_view input) {
  // A table names other files, which could be anywhere on this machine.
  if (input.starts_with("[Code")) {
    return;
  }
  const std::string path = scratch_file("program", input);
  const auto named = attempt<InvalidValue>([&] { return read_image_file(path); });
  const auto met = attempt<InvalidValue>([&] { return read_if_host_elf(path); });
  if (!named) {
    return;
  }
  expect(named->kind == kind_of_file(path), "a file is of one kind");
  if (met && *met && !(*met)->images.empty()) {
    expect(std::ranges::equal(named->images, (*met)->images, {}, &FoundImage::entries,
                              &FoundImage::entries),
           "a library has the same images, whether it is named or found");
  }
  // Descriptors can share their images, and so have thousands.
  for (std::size_t index = 0; index < std::min<std::size_t>(named->images.size(), 8); ++index) {
    check_found_image(named->images[index], input.size());
  }
}

const FuzzTarget descriptors_target("descriptors", fuzz_descriptors);

} // namespace
} // namespace syclcache::fuzz
