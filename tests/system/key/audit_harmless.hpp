#pragma once

#include <string_view>

// What compilers read that need not be in the key, and why. The patterns are those of fnmatch, in
// which a star also stands for slashes.
namespace syclcache::test {

struct Harmless {
  std::string_view reason;
  /// Parted by blanks.
  std::string_view patterns;
  /// If set, the reason holds only for such a compiler: part of the name of an audit.
  std::string_view only_for;
};

inline constexpr Harmless harmless_files[] = {
    {"The dynamic loader looks for libraries there. Each library that it finds is judged.",
     "/etc/ld.so.* */glibc-hwcaps/* */tls */tls/* */x86_64 */haswell */haswell/* */avx512_1 "
     "*/../lib:absent"},
    {"They choose the driver, which is judged.",
     "*/OpenCL/* */libOpenCL.so* */libze_loader.so* */libze_tracing_layer.so* *_legacy1.so* "
     "*/libze_intel_?pu.so.1:absent */libpocl-devices-*:absent"},
    {"They describe the machine and the process. The key has the processor's model and features.",
     "/proc/* /sys/* /dev/*"},
    {"The runtimes of C and C++ are the program's as well, and differ between programs.",
     "*/ld-linux* */libc.so* */libdl.so* */libm.so* */libpthread.so* */librt.so* */libgcc_s.so* "
     "*/libstdc++.so*"},
    {"LLVM needs them for its terminal, its interpreter, its static analyser and compressed files.",
     "*/libbsd.so* */libedit.so* */libffi.so* */libiconv.so* */libicu*.so* */liblzma.so* "
     "*/libmd.so* */libtinfo.so* */libxml2.so* */libz.so* */libz3.so* */libzstd.so*"},
    {"They manage threads and memory, or are built-in kernels.",
     "*/libhwloc.so* */libigdgmm.so* */libiomp5.so* */libirml.so* */libtbb*.so* */libtcm.so* "
     "*/libturbojpeg.so* */libudev.so*"},
    {"Nothing is cached while the driver keeps this library of a debugger loaded.",
     "*/libigfxdbgxchg64.so:absent"},
    {"They are the driver's own output.", "*.aub */igdrcl.log"},
    {"The salt makes the GPU driver's own cache tell builds apart as the key does.",
     "*/cl_cache/* */l0_cache/*"},
    {"PoCL's own cache is a new, empty folder for each build that is stored.", "*/driver-cache-*"},
    {"Clang looks for an index of modules, which only an untracked option can use.",
     "*/modules.idx"},
    {"The driver loads its front end for OpenCL C at its start, and does not give it SPIR-V.",
     "*/libigdfcl.so* */libopencl-clang.so* */libclang-cpp.so*", "GPU, SPIR-V"},
    {"One of the two passes all calls to the other, whose build id is in the key.",
     "*/libze_intel_gpu.so.1", "OpenCL on the current GPU"},
    {"One of the two passes all calls to the other, whose build id is in the key.",
     "*/libigdrcl.so", "LEO"},
    {"Clang looks for a linker and its libraries. Those make a shared object of finished code.",
     "*/ld *-ld */gcc */gcc/* */gcc-cross */bin/*.cfg */llvm-*/bin/* */clang/*:absent "
     "*-linux-gnu:absent */lib64:absent */lib32:absent */libx32:absent */libc++.so /etc/*-release "
     "/etc/debian_version /opt/rh",
     "PoCL"},
    {"On the way it looks for CUDA and ROCm, which it does not use for a processor.",
     "/usr/local/cuda* /usr/lib/cuda* */ptxas /opt/rocm* */.hipVersion", "PoCL"},
    {"ocloc only hands options to the compiler, and its version is in the key.",
     "*/ocloc* */libocloc.so", "ocloc"},
    {"For SPIR-V, ocloc works in a new, empty folder.", "*/igdrcl.config */neo.config",
     "ocloc for the current GPU, SPIR-V"},
};

inline constexpr Harmless harmless_variables[] = {
    {"They choose the driver, its layers and its devices, which the key describes.",
     "OCL_ICD_* OPENCL_VENDOR_PATH OPENCL_LAYER* LD_LIBRARY_PATH ZEL_* ZE_* ZES_* NEO_CAL_ENABLED "
     "NEO_L0_SYSMAN_* CreateMultiple* EnableLEO ForceDeviceId HardwareInfoOverride "
     "ProductFamilyOverride POCL_DEVICES"},
    {"It counts beside any key that it switches on.", "NEOReadDebugKeys"},
    {"They concern the driver's own cache: see above.",
     "NEO_CACHE_* cl_cache_dir l0_cache_dir POCL_CACHE_DIR POCL_KERNEL_CACHE HOME XDG_CACHE_HOME"},
    {"They say how commands and data reach the device, or its simulator.",
     "DirectSubmission* EnableDirectSubmission SetCommandStreamReceiver SplitBcs* UseAubStream "
     "UseExternalAllocatorForSshAndDsh NEO_LOCAL_MEMORY_ALLOCATION_MODE ZEX_NUMBER_OF_CCS "
     "sipFifoValidNodeMaxTimeoutMs"},
    {"They say on which threads and with what memory kernels run.",
     "HWLOC_* TBB_* SYCL_CPU_* DPCPP_CPU_* CL_CONFIG_CPU_TBB_NUM_WORKERS GLIBCXX_TUNABLES "
     "POCL_AFFINITY POCL_CPU_MAX_CU_COUNT POCL_MAX_COMPUTE_UNITS POCL_MAX_PTHREAD_COUNT "
     "POCL_MEMORY_LIMIT"},
    {"They switch on messages, or the tracing of calls.",
     "Print* CL_CONFIG_LOG_FILE CL_DISABLE_STACK_TRACE CL_ITT_* INTEL_*ITTNOTIFY* KMP_FOR_* "
     "POCL_DEBUG POCL_TRACING ZET_ENABLE_API_TRACING_EXP ZET_ENABLE_METRICS"},
    {"LLVM reads them for Darwin's assembler, for a label in bitcode, and to keep code linked in.",
     "AS_SECURE_LOG_FILE LLVM_OVERRIDE_PRODUCER bar"},
    {"It spells the working folder in debug information.", "PWD"},
    {"Clang looks for a linker and its libraries: see above.",
     "PATH COMPILER_PATH LIBRARY_PATH ROCM_PATH CLANG_NO_DEFAULT_CONFIG CONDA_BUILD_SYSROOT",
     "PoCL"},
};

} // namespace syclcache::test
