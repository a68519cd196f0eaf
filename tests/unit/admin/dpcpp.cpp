// DPC++'s persistent cache, on trees in the layouts and states that no DPC++ at hand writes.
#include "admin/dpcpp/item_files.hpp"
#include "admin/dpcpp/lock.hpp"
#include "admin/dpcpp/tree.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "precompile/recorded/records.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "unit/dpcpp_item.hpp"

#include <csignal>
#include <filesystem>
#include <mutex>
#include <set>

#include <sys/wait.h>
#include <unistd.h>

namespace syclcache::test {
namespace {

using admin::dpcpp::folder_name_for;
using Kinds = std::multiset<std::string_view>;
using Names = std::vector<std::string>;

struct DpcppTree {
  Scratch scratch;
  std::string root = scratch.folder("tree");

  std::string path(std::string_view name) const { return concat(root, '/', name); }

  /// Returns the path without a suffix.
  std::string add(const Item& item, int position,
                  const std::string& binary = number(1) + record(some_binary)) const {
    std::string stem = path(concat(item.folder(), position));
    write_file(stem + ".src", item.source());
    write_file(stem + ".bin", binary);
    return stem;
  }

  admin::Verification verify(bool repair = false) const {
    admin::Verification result = admin::open_dpcpp_tree(root)->verify(repair, [](std::uint64_t) {});
    CHECK(result.errors == Names());
    return result;
  }

  Kinds problems(bool repair = false) const {
    Kinds kinds;
    for (const admin::Problem& problem : verify(repair).problems) {
      kinds.insert(problem.kind);
      CHECK((problem.repair != admin::Repair::None) == repair);
    }
    return kinds;
  }

  std::vector<admin::DescribedEntry> entries() const {
    const auto catalog = admin::open_dpcpp_tree(root);
    std::vector<admin::DescribedEntry> found;
    std::mutex mutex;
    catalog->scan([&](auto batch) {
      const std::scoped_lock lock(mutex);
      for (const StoredEntry& entry : batch) {
        found.push_back(catalog->describe(entry).value());
      }
    });
    return found;
  }

  admin::Pruning clear(bool dry_run = false) const {
    return admin::open_dpcpp_tree(root)->remove([](const StoredEntry&) { return true; }, dry_run);
  }
};

/// Two texts with one hash. A change to the top bit of two mixed words in a row cancels out.
std::pair<std::string, std::string> colliding_options() {
  constexpr std::uint64_t factor = 0xc6a4a7935bd1e995;
  constexpr std::uint64_t inverse = 0x5f7a0ea7e59b19bd;
  static_assert(factor * inverse == 1);
  const auto unmixed = [](std::uint64_t mixed) {
    const std::uint64_t folded = mixed * inverse;
    return number((folded ^ (folded >> 47)) * inverse);
  };
  constexpr std::uint64_t top = std::uint64_t{1} << 63;
  return {unmixed(1) + unmixed(2), unmixed(1 ^ top) + unmixed(2 ^ top)};
}

} // namespace

TEST_CASE("folders are named as libstdc++ hashes") {
  CHECK(folder_name_for("") == "6142509188972423790");
  CHECK(folder_name_for(" -ze-opt-level=2") == "9327767619666270553");
  CHECK(folder_name_for(" -ze-intel-enable-auto-large-GRF-mode  -ze-opt-level=2") ==
        "1846686561672550744");
}

TEST_CASE("a device's text gives its API and its target") {
  const auto described = [](std::string_view text) {
    const admin::dpcpp::DeviceString device(text);
    return concat(device.api() ? name_of(device.api().value()) : "-", ' ',
                  device.target() != nullptr ? device.target()->name : "-");
  };
  CHECK(described("Intel(R) OpenCL HD Graphics/Intel(R) Graphics [0x0bd5]/OpenCL 3.0 NEO /22.43") ==
        "opencl intel_gpu_pvc");
  CHECK(described("Intel(R) OpenCL Graphics/Intel(R) Data Center GPU Max 1100/OpenCL 3.0 /24.1") ==
        "opencl intel_gpu_pvc");
  CHECK(described("Intel(R) Level-Zero/Intel(R) Arc(TM) A770 Graphics/12.55.8/1.3.1") ==
        "level_zero intel_gpu_acm_g10");
  CHECK(described("NVIDIA CUDA BACKEND/NVIDIA A100/8.0/CUDA 12.2") == "- -");
  CHECK(described("/") == "- -");
}

TEST_CASE("every layout of a .bin file is sound, and none that is cut or padded") {
  const std::string binary = GENERATE(number(1) + record(some_binary), record(some_binary),
                                      number(2) + record(some_binary) + record(""));
  const DpcppTree tree;
  const std::string stem = tree.add({}, 0, binary);
  CHECK(tree.problems() == Kinds());
  const admin::DescribedEntry entry = tree.entries().at(0);
  CHECK(entry.summary.value().binary_size == some_binary.size());
  CHECK(entry.summary.value().details.kernels == Names{"k"});
  CHECK(entry.field("device.name") == "A/B chip");
  CHECK(entry.field("driver") == "7.1");
  CHECK(entry.field("options") == "-g");

  for (const auto& [suffix, whole] : {std::pair(".bin", binary), {".src", Item().source()}}) {
    for (std::size_t size = 0; size <= whole.size(); ++size) {
      CAPTURE(suffix, size);
      write_file(stem + suffix, size < whole.size() ? whole.substr(0, size) : whole + 'x');
      CHECK(tree.problems() == Kinds{"damaged"});
    }
    write_file(stem + suffix, whole);
  }
  write_file(stem + ".src", number(UINT64_MAX) + Item().source());
  CHECK_THAT(tree.entries().at(0).problem, contains("oversized"));
}

TEST_CASE("the kernels of a module that is too large to read for a listing are named") {
  const DpcppTree tree;
  std::vector<std::vector<std::uint32_t>> instructions(100, std::vector<std::uint32_t>(1000, 2));
  instructions.front() = kernel_k;
  tree.add({.images = module_of(instructions)}, 0);
  CHECK(tree.entries().at(0).summary.value().details.kernels == Names{"k"});
}

TEST_CASE("source compiled at run time is listed, checked and removed") {
  const DpcppTree tree;
  const std::string bitcode = tree.path("ext_kernel_compiler/q83vEjRWeJCrze8SNFZ4kKvN7xI0+-8=/");
  const std::string other =
      tree.path("ext_kernel_compiler/1111111111111111/2222222222222222/3333333333333333/");
  write_file(bitcode + "ir.bin", number(1) + record("BC\xc0\xde"));
  write_file(bitcode + "ir_access_time.txt", "5000");
  write_file(other + "0.bin", number(1) + number(99));
  write_file(other + "1.bin", number(1) + record(some_binary));
  CHECK(admin::is_dpcpp_tree(tree.root));
  CHECK(tree.entries().size() == 3);
  CHECK(tree.problems(true) == Kinds{"damaged"});
  CHECK(read_file(other + "0.bin").ends_with(some_binary));
  CHECK(tree.clear().removed == 2);
  CHECK(std::filesystem::is_empty(tree.root));
}

TEST_CASE("a number never passes to an item with another key") {
  const auto [one, other] = colliding_options();
  const Item first{.options = one};
  const Item second{.options = other};
  REQUIRE(one != other);
  REQUIRE(first.folder() == second.folder());
  const DpcppTree tree;
  const std::string stem = tree.add(first, 0);
  tree.add(second, 1);
  CHECK(tree.problems() == Kinds());

  // A reader that has matched 0.src is about to open 0.bin.
  write_file(stem + ".bin", "");
  tree.verify(true);
  CHECK(files_under(tree.root) == Names());
}

TEST_CASE("pruning does not bring a damaged item into view") {
  const DpcppTree tree;
  const std::string stem = tree.add({}, 0);
  tree.add({}, 1, number(1) + record(std::string(16, '\0')));
  tree.add({}, 2, number(1) + record("the last copy"));
  const std::uint64_t removed_size = read_file(stem + ".src").size() + 16 + some_binary.size();
  const auto prune = [&](bool dry_run) {
    return admin::open_dpcpp_tree(tree.root)
        ->remove([&](const StoredEntry& entry) { return entry.size == removed_size; }, dry_run)
        .removed;
  };
  CHECK(prune(true) == 2);
  CHECK(files_under(tree.root).size() == 6);
  CHECK(prune(false) == 2);
  CHECK(files_under(tree.root).size() == 2);
  CHECK(read_file(stem + ".bin").ends_with("the last copy"));
}

TEST_CASE("the locks of running programs are respected") {
  const DpcppTree tree;
  const std::string stem = tree.add({}, 0, "half written");
  write_file(stem + ".lock", "");
  write_file(tree.path("cache_size.txt"), "1");
  write_file(tree.root + "_eviction_in_progress.lock", "");
  CHECK(tree.problems(true) == Kinds{"wrong_total"});
  const admin::Pruning pruning = tree.clear();
  CHECK(pruning.remaining == 1);
  CHECK_THAT(join(pruning.notes, " "), contains("1 folder was left alone"));
  CHECK(files_under(tree.scratch.path()).size() == 5);
}

TEST_CASE("a program that waits for a size file under a stale lock gets one") {
  const DpcppTree tree;
  tree.add({}, 0);
  write_file(tree.path("cache_size.txt.lock"), "");
  make_older(tree.path("cache_size.txt.lock"), 3600);
  CHECK(tree.problems(true).contains("stale_lock"));
  CHECK(read_file(tree.path("cache_size.txt")) == concat(tree.entries().at(0).file.size));
}

TEST_CASE("only what DPC++ makes is removed, and no link is followed") {
  const DpcppTree tree;
  const DpcppTree outside;
  const Item linked{.device = "elsewhere"};
  outside.add(linked, 0);
  const std::string device_folder = folder_name_for(linked.device);
  std::filesystem::create_directory_symlink(outside.path(device_folder), tree.path(device_folder));
  for (const std::string& name :
       Names{"syclcache/v1/00/0.bin", "2025/12/25/0/0.bin", "notes.txt"}) {
    write_file(tree.path(name), "kept");
  }
  CHECK(!admin::is_dpcpp_tree(tree.root));
  write_file(tree.path(Item().folder() + "00.bin"), "kept");
  write_file(tree.path(Item().folder() + "4294967296.bin"), "kept");
  const Names before = files_under(tree.root);

  tree.add({}, 0);
  CHECK(tree.clear().removed == 1);
  CHECK(files_under(tree.root) == before);
  CHECK(files_under(outside.root).size() == 2);
}

TEST_CASE("the files that a repair writes belong to the owner of the tree") {
  const DpcppTree tree;
  const std::string stem = tree.add({}, 0);
  const std::string size_file = tree.path("cache_size.txt");
  write_file(size_file, "rubbish");
  const uid_t owner = ::geteuid() == 0 ? 1234 : ::geteuid();
  for (const std::string& path : {stem + ".bin", size_file}) {
    REQUIRE(::chown(path.c_str(), owner, static_cast<gid_t>(-1)) == 0);
    std::filesystem::permissions(path, std::filesystem::perms(0664));
  }
  CHECK(tree.problems(true) == Kinds{"missing_time", "wrong_total"});
  for (const std::string& path : {stem + "_access_time.txt", size_file}) {
    CHECK(os::status_of(path).value().owner == owner);
    CHECK(os::status_of(path).value().permissions == 0664);
  }
}

TEST_CASE("Ctrl-C ends the process only once its lock is gone") {
  const DpcppTree tree;
  const pid_t child = ::fork();
  if (child == 0) {
    std::signal(SIGINT, SIG_DFL);
    defer_signals_for_cleanup();
    const os::Directory root = os::Directory::open(tree.root).value();
    if (const admin::dpcpp::LockFile lock(root, "cache_size.txt.lock"); lock.is_held()) {
      std::raise(SIGINT);
    }
    ::_exit(0);
  }
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGINT));
  CHECK(files_under(tree.root) == Names());
}

TEST_CASE("link options are told from compile options where they run together") {
  const auto separated = [](std::string_view joined) {
    const DpcppOptions options = separate_dpcpp_options(joined);
    return concat(options.compile, '|', options.link);
  };
  CHECK(separated(" -ze-opt-level=2") == " -ze-opt-level=2|");
  CHECK(separated(" -ze-opt-level=2-x -y") == " -ze-opt-level=2|-x -y");
  CHECK(separated("-g-cl-fast-relaxed-math") == "-g|-cl-fast-relaxed-math");
  CHECK(separated("-DA=b-cl-c -cl-mad-enable") == "-DA=b-cl-c -cl-mad-enable|");
}

TEST_CASE("a block of constants is shared out only if the module accounts for all of it") {
  // A u32 with id 0, and a structure of a u8 and a u64 with ids 1 and 2. All default to 0.
  const std::string spirv = module_of({{71, 10, 1, 0},
                                       {71, 11, 1, 1},
                                       {71, 12, 1, 2},
                                       {21, 1, 32, 0},
                                       {21, 2, 8, 0},
                                       {21, 3, 64, 0},
                                       {50, 1, 10, 0},
                                       {50, 2, 11, 0},
                                       {50, 3, 12, 0, 0},
                                       {51, 4, 13, 11, 12}});
  const Constants expected = {{0, "aaaa"}, {1, "b"}, {2, "cccccccc"}};
  for (const std::string_view block :
       {"aaaabcccccccc", "aaaab.......cccccccc", "aaaa....b.......cccccccc"}) {
    const BlockConstants found = constants_in_block(spirv, block).value();
    CHECK(found.values == expected);
    CHECK(found.assumes_padding == (block.size() > 13));
  }
  CHECK(!constants_in_block(spirv, "aaaab...cccccccc"));
}

} // namespace syclcache::test
