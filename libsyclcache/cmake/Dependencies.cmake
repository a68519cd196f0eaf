# Third-party libraries, all from the distribution. scripts/install-packages installs them.
#
# Whatever the hooks use is header-only or linked statically, because the program that they are
# loaded into may bring other versions of the same libraries.

# An interface target syclcache_dep_NAME for a library of which only the headers are used.
function(syclcache_find_headers name header package)
  string(TOUPPER "SYCLCACHE_${name}_INCLUDE_DIR" folder)
  find_path(${folder} ${header})
  if(NOT ${folder})
    message(FATAL_ERROR "${header} was not found. Install ${package}, "
                        "or run scripts/install-packages.")
  endif()
  add_library(syclcache_dep_${name} INTERFACE)
  target_include_directories(syclcache_dep_${name} SYSTEM INTERFACE ${${folder}})
  target_compile_definitions(syclcache_dep_${name} INTERFACE ${ARGN})
endfunction()

# dtl 1.20 has a const function that assigns to a member. Newer compilers refuse that even though
# nothing calls it, so the build uses a copy of the headers in which the function is not const.
function(syclcache_mend_dtl)
  set(folder ${PROJECT_BINARY_DIR}/mended-headers)
  file(GLOB headers ${SYCLCACHE_DTL_INCLUDE_DIR}/dtl/*.hpp)
  foreach(header IN LISTS headers)
    cmake_path(GET header FILENAME name)
    file(READ ${header} text)
    string(REPLACE "void enableTrivial () const" "void enableTrivial ()" text "${text}")
    file(CONFIGURE OUTPUT ${folder}/dtl/${name} CONTENT "@text@" @ONLY)
  endforeach()
  target_include_directories(syclcache_dep_dtl SYSTEM BEFORE INTERFACE ${folder})
endfunction()

if(SYCLCACHE_BUILD_TOOLS)
  syclcache_find_headers(cli11 CLI/CLI.hpp libcli11-dev)
  syclcache_find_headers(dtl dtl/dtl.hpp libdtl-dev)
  syclcache_mend_dtl()
  syclcache_find_headers(json nlohmann/json.hpp nlohmann-json3-dev)
  # It is linked statically, so that `syclcache run` has no further library to load.
  set(Boost_USE_STATIC_LIBS ON)
  find_package(Boost CONFIG COMPONENTS filesystem)
  if(NOT Boost_FOUND)
    message(FATAL_ERROR "Boost.Filesystem was not found. Install libboost-filesystem-dev, "
                        "or run scripts/install-packages.")
  endif()
  add_library(syclcache_dep_filesystem INTERFACE)
  target_link_libraries(syclcache_dep_filesystem INTERFACE Boost::filesystem)
  find_package(CURL)
  find_package(LibArchive)
  if(NOT CURL_FOUND OR NOT LibArchive_FOUND)
    message(FATAL_ERROR "libarchive or libcurl was not found. Install libarchive-dev and "
                        "libcurl4-openssl-dev, or run scripts/install-packages.")
  endif()
  find_package(EXPAT)
  find_package(OpenSSL COMPONENTS Crypto)
  if(NOT EXPAT_FOUND OR NOT OpenSSL_FOUND)
    message(FATAL_ERROR "expat or OpenSSL was not found. Install libexpat1-dev and libssl-dev, "
                        "or run scripts/install-packages.")
  endif()
endif()
syclcache_find_headers(level_zero level_zero/ze_ddi.h libze-dev)
syclcache_find_headers(opencl CL/cl_layer.h opencl-c-headers CL_TARGET_OPENCL_VERSION=300)
# Without SI_IMPLEMENTATION, Debian's header leaves the code to a shared library.
syclcache_find_headers(simpleini SimpleIni.h libsimpleini-dev SI_IMPLEMENTATION SI_NO_CONVERSION)
syclcache_find_headers(spdlog spdlog/spdlog.h libspdlog-dev FMT_HEADER_ONLY SPDLOG_NO_TLS)
syclcache_find_headers(spirv spirv/unified1/spirv.hpp11 spirv-headers)
syclcache_find_headers(xxhash xxhash.h libxxhash-dev XXH_INLINE_ALL)
syclcache_find_headers(zstd zstd.h libzstd-dev)

find_library(SYCLCACHE_ZSTD_LIBRARY NAMES libzstd.a zstd REQUIRED)
target_link_libraries(syclcache_dep_zstd INTERFACE ${SYCLCACHE_ZSTD_LIBRARY})

find_package(Threads REQUIRED)
