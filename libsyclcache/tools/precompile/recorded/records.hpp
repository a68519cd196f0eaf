#pragma once

#include "admin/dpcpp/item_files.hpp"
#include "key/request.hpp"
#include "os/environment.hpp"
#include "precompile/dpcpp/options.hpp"
#include "precompile/prediction.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// These functions recover the builds that programs once asked for, from the inputs that our cache
// records with each entry and from the keys of DPC++'s own cache.
namespace syclcache {

/// A RecordedBuild, or record, is a build that a program once asked for on some device.
struct RecordedBuild {
  /// The name tells the user which entry this is, and gives its first kernel.
  std::string name;
  BuildRequest request;
  Api api = Api::OpenCl;
  /// This is null for a device that is not a known Intel GPU.
  const Target* target = nullptr;
  /// These are the driver's and the compiler's settings that changed the code.
  Fields settings;
  /// These name the program that asked, and its device. DPC++'s cache does not tell the program.
  std::string program;
  std::string device;
  /// This is how long the build took there, if that is known.
  std::optional<os::Duration> time;
  /// This is true for a record from DPC++'s own cache, whatever its kernels are called.
  bool is_known_as_dpcpp = false;
  /// These say what had to be assumed because that cache does not tell it.
  std::vector<std::string> guesses;
  /// These are the names of its kernels, as far as they are known.
  std::vector<std::string> kernels;
  /// This is the runtime of the DPC++ program, if its files are known.
  std::shared_ptr<const DpcppRuntime> runtime;

  /// Returns whether it was made on the destination's kind of device, through any API.
  bool is_for_device_of(const Destination& destination) const;
};

/// RecordedBuilds is the result of read_records().
struct RecordedBuilds {
  /// Equal images among these share their bytes.
  std::vector<RecordedBuild> builds;
  /// These are the entries that have no usable record.
  std::vector<Omission> omissions;
};

/// Returns the record of a request that was looked up under this key. A compile of SPIR-V has none,
/// since the link that takes it brings it along. Throws FormatError.
std::optional<RecordedBuild> parse_record(const Fields& key, std::string_view recorded);

/// Returns whether the key is for the destination's kind of device and API, with any driver.
bool was_seen_on(const Fields& key, const Destination& destination);

/// Reads the records of our cache at `root` and then those of DPC++'s, each in the order of their
/// keys. `environment` is the one that the programs are going to have. Throws UnusableRoot.
RecordedBuilds read_records(const std::string& root, const os::Environment& environment);

/// BlockConstants is the result of constants_in_block().
struct BlockConstants {
  /// Values that equal their default are left out.
  Constants values;
  /// This is true if the block has padding, whose place was taken from the usual rules of
  /// alignment.
  bool assumes_padding = false;
};

/// Splits the block of memory in which DPC++'s key holds the values of all specialization
/// constants. The table that says where each lies is in the program's file, and not in DPC++'s
/// cache. But the compiler numbers the scalars from 0 in the order in which it lays them out, and
/// the SPIR-V has their sizes and says which belong together. Returns nothing if the module's
/// constants do not account for the block. Throws FormatError.
std::optional<BlockConstants> constants_in_block(std::string_view spirv, std::string_view block);

/// Splits the options in a key of DPC++'s, which has the link options right after the compile
/// options. The link options are taken to start where one option visibly runs into another. Without
/// such a place, all are compile options.
DpcppOptions separate_dpcpp_options(std::string_view joined);

/// Works back from a key in DPC++'s cache to what DPC++ told the driver, which is more than the key
/// says. Returns one record, without a name, or for a link one for each order in which DPC++ may
/// pass the images. Throws std::runtime_error, with a message for the user, if that is impossible.
std::vector<RecordedBuild> records_for_dpcpp_key(const admin::dpcpp::SourceFile& source,
                                                 std::string_view images,
                                                 const os::Environment& environment);

} // namespace syclcache
