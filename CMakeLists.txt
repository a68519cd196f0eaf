cmake_minimum_required(VERSION 3.25)
project(syclcache
  VERSION 0.1.0
  DESCRIPTION "A compiler cache for SYCL, OpenCL and Level Zero device code"
  LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
endif()
option(SYCLCACHE_BUILD_TOOLS "Build the command, the hooks and the manual beside the library"
       ${PROJECT_IS_TOP_LEVEL})
option(SYCLCACHE_WERROR "Treat compiler warnings as errors" OFF)
set(SYCLCACHE_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")
option(SYCLCACHE_SANITIZE_GUESTS_ONLY "Instrument only the code that runs in other processes" OFF)

include(GNUInstallDirs)
include(libsyclcache/cmake/Toolchain.cmake)
include(libsyclcache/cmake/Dependencies.cmake)

add_subdirectory(libsyclcache)
syclcache_end_of_guests()
if(SYCLCACHE_BUILD_TOOLS)
  add_subdirectory(apps)
  add_subdirectory(man)
  add_subdirectory(scripts/admin)
  add_subdirectory(scripts/recipes)
endif()

if(PROJECT_IS_TOP_LEVEL AND SYCLCACHE_BUILD_TOOLS AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

if(PROJECT_IS_TOP_LEVEL AND SYCLCACHE_BUILD_TOOLS)
  include(libsyclcache/cmake/debian/Deb.cmake)
endif()
