// The input is a file that `inspect` and `precompile` are given: a program, a library or SYCLBIN.
#include "config/units.hpp"
#include "fuzz/harness/scratch.hpp"
#include "fuzz/harness/target.hpp"
#include "image/properties.hpp"
#include "precompile/dpcpp/predict.hpp"
#include "precompile/files/found_image.hpp"
#include "precompile/files/image_file.hpp"
#include "precompile/files/syclbin.hpp"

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

void check_bundle(std::span<const FoundImage> images) {
  for (const FoundImage& image : images) {
    expect(bundle_state_of(image.properties).has_value(), "an image of SYCLBIN has a state");
  }
  const Api api = Api::LevelZero;
  const auto destinations = destinations_for(std::array{&parse_target("pvc")}, {&api, 1});
  const Prediction prediction = predict_dpcpp(images, destinations, {});
  expect(images.empty() == (prediction.builds.empty() && prediction.omissions.empty()),
         "images are built or reported");
}

void fuzz_descriptors(std::string_view input) {
  // A table names other files, which could be anywhere on this machine.
  if (input.starts_with("[Code")) {
    return;
  }
  const std::string path = scratch_file("program", input);
  const auto named = attempt<InvalidValue>([&] { return read_image_file(path); });
  const auto met = attempt<InvalidValue>([&] { return read_if_host_elf(path); });
  dpcpp_release_of(path);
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
  const auto some = std::span(named->images).first(std::min<std::size_t>(named->images.size(), 8));
  for (const FoundImage& image : some) {
    check_found_image(image, input.size());
  }
  if (named->kind == InputKind::Syclbin) {
    check_bundle(some);
  }
}

const FuzzTarget descriptors_target("descriptors", fuzz_descriptors);

} // namespace
} // namespace syclcache::fuzz
