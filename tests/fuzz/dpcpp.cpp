// The input is an item of DPC++'s cache: its .src file, the line "==bin", and its .bin file.
#include "admin/dpcpp/inspection.hpp"
#include "admin/dpcpp/item_files.hpp"
#include "admin/dpcpp/payload.hpp"
#include "fuzz/harness/scratch.hpp"
#include "fuzz/harness/target.hpp"

#include <algorithm>

#include <unistd.h>

namespace syclcache::fuzz {
namespace {

namespace dpcpp = admin::dpcpp;

bool lies_in_file(dpcpp::FileRange extent, std::string_view file) {
  return extent.offset <= file.size() && extent.size <= file.size() - extent.offset;
}

/// The folders in which DPC++ would put the item. They serve as its checksum.
std::vector<std::string> place_of(std::string_view bytes) {
  const os::File file = open_scratch_file("item/0.src", bytes);
  const auto source = attempt([&] { return dpcpp::read_source(file); });
  if (!source) {
    return {"1", "2", "3", "4"};
  }
  expect(lies_in_file(source->images, bytes), "the images lie in their file");
  return {dpcpp::folder_name_for(source->device),
          dpcpp::folder_name_for(dpcpp::read_extent(file, source->images)),
          dpcpp::folder_name_for(source->constants), dpcpp::folder_name_for(source->options)};
}

/// A listing reads only parts of large code. Zeros at its end make any code large.
void check_as_large_code(const os::File& file, dpcpp::FileRange code) {
  constexpr std::uint64_t large_size = 300 << 10;
  const auto whole = attempt([&] { return dpcpp::read_labels(file, code); });
  const os::File longer = open_scratch_file("large", dpcpp::read_extent(file, code));
  expect(::truncate(longer.path().c_str(), large_size) == 0, "TMPDIR is writable");
  const auto partial = attempt([&] { return dpcpp::read_labels(longer, {0, large_size}); });
  expect(!whole || !partial || partial->kernels.size() <= whole->kernels.size() ||
             !starts_as_gpu_binary(dpcpp::read_extent(file, code)),
         "reading a part of a binary finds no more kernels than reading all");
}

void check_binary_file(std::string_view bytes) {
  const os::File file = open_scratch_file("item/0.bin", bytes);
  if (const auto extents = attempt([&] { return dpcpp::read_binary_extents(file); })) {
    expect(!extents->empty() && extents->front().size > 0, "there is a binary to load");
    for (const dpcpp::FileRange extent : *extents) {
      expect(lies_in_file(extent, bytes), "a binary lies in its file");
    }
    // It is slow, so one input in four gets it.
    if (Digest::of(bytes).bytes[0] % 4 == 0) {
      check_as_large_code(file, extents->front());
    }
  }
}

void fuzz_dpcpp(std::string_view input) {
  constexpr std::string_view separator = "==bin\n";
  const std::string_view source = input.substr(0, input.find(separator));
  input.remove_prefix(std::min(source.size() + separator.size(), input.size()));
  std::vector<std::string> steps = place_of(source);
  check_binary_file(input);

  // Source that is compiled at run time has no .src file.
  const dpcpp::ItemFolder folder(
      os::Directory::open(scratch_folder() + "/item").value(), std::move(steps),
      source.empty() ? dpcpp::FolderKind::CompiledSource : dpcpp::FolderKind::Programs, 0);
  const dpcpp::ItemCheck inspection = dpcpp::inspect_item(folder, 0);
  const admin::DescribedEntry described = dpcpp::describe_item(folder, 0);
  expect(described.summary.has_value() == described.problem.empty() && !described.unreadable,
         "an item is listed, or is said to be damaged");
  if (inspection.problem) {
    expect(inspection.problem->kind == admin::problem_kind::damaged,
           "damage is called damage, so that a repair removes it");
  } else {
    expect(inspection.key && described.summary, "a sound item has a key, and can be listed");
  }
}

const FuzzTarget dpcpp_target("dpcpp", fuzz_dpcpp);

} // namespace
} // namespace syclcache::fuzz
