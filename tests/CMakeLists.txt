find_package(Catch2 2.13 QUIET)
if(NOT Catch2_FOUND)
  find_package(Catch2 3 QUIET)
endif()
if(NOT Catch2_FOUND)
  message(FATAL_ERROR "Catch2 2.13 or 3 was not found. Install catch2, run "
                      "scripts/install-packages, or leave the tests out with -DBUILD_TESTING=OFF.")
endif()
include(Catch)

add_subdirectory(fuzz)

# Files of test cases use the same names for their helpers.
set(SYCLCACHE_UNITY_BUILD ${CMAKE_UNITY_BUILD})
set(CMAKE_UNITY_BUILD OFF)

execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/setup-rig --print-dir
                OUTPUT_VARIABLE default_rig_dir OUTPUT_STRIP_TRAILING_WHITESPACE)
set(SYCLCACHE_RIG_DIR ${default_rig_dir} CACHE PATH "Where scripts/setup-rig put DPC++ and sid")

add_subdirectory(programs)
add_subdirectory(benchmarks)
add_subdirectory(support)

# A build with sanitizers leaves out the test cases with these tags:
#   [allocator]  counts allocations with a malloc of its own, where the sanitizers have theirs
#   [emulated]   runs under QEMU, which cannot map their shadow memory
#   [fork]       forks while other threads may hold locks, theirs among them
#   [linkage]    relies on how we link; the sanitizers add their libraries and a shared libstdc++
#   [own-build]  builds the project anew, so no sanitizer would watch it
#   [real]       needs scripts/benchmark-programs, which such a build leaves out
#   [timed]      only shows that a benchmark runs, on paths that other tests take too
# Any other build leaves out [sanitizer], which checks that reports are noticed.
# Unless SYCLCACHE_TEST_LONG is set, it also leaves out [own-build] and [timed], and [long], which
# repeats another test on a larger scale. The preset asan-hooks has only the tests with [asan].
if(SYCLCACHE_SANITIZE_GUESTS_ONLY)
  set(selection "[asan]")
elseif(SYCLCACHE_SANITIZE)
  set(selection "~[allocator]~[emulated]~[fork]~[linkage]~[real]~[own-build]~[timed]")
elseif("$ENV{SYCLCACHE_TEST_LONG}")
  set(selection "~[sanitizer]")
else()
  set(selection "~[sanitizer]~[long]~[own-build]~[timed]")
endif()

set(slowdown 1)
if(SYCLCACHE_SANITIZE OR "$ENV{SYCLCACHE_TEST_LONG}")
  set(slowdown 10)
endif()

# With sanitizers, GNU ld takes ten seconds for each executable of test cases, and LLD two.
include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=lld SYCLCACHE_HAS_LLD)

# The files in FOLDER/NAME make the executable FOLDER_NAME, and the target
# FOLDER_tests builds them all. Each test case is a CTest test with the label FOLDER. HEADER is
# precompiled together with Catch2.
function(syclcache_add_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIMEOUT;HEADER" "LIBRARIES;DEPENDS")
  math(EXPR timeout "${arg_TIMEOUT} * ${slowdown}")
  add_custom_target(${folder}_tests)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*/*.cpp)
  # The hooks' tests are built alone in CI, so they must not wait for another executable's headers.
  file(GLOB first_sources ${folder}/hook/*.cpp)
  list(PREPEND sources ${first_sources})
  list(REMOVE_DUPLICATES sources)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH parent)
    cmake_path(GET parent FILENAME group)
    set(target ${folder}_${group})
    if(TARGET ${target})
      target_sources(${target} PRIVATE ${source})
      continue()
    endif()
    add_executable(${target} ${source})
    # The folder's first executable compiles the headers for all.
    if(first_target)
      target_precompile_headers(${target} REUSE_FROM ${first_target})
    else()
      set(first_target ${target})
      target_precompile_headers(${target} PRIVATE support/catch.hpp ${arg_HEADER}
                                <algorithm> <filesystem> <thread>)
    endif()
    target_link_libraries(${target} PRIVATE syclcache_test_support ${arg_LIBRARIES})
    if(SYCLCACHE_SANITIZE AND SYCLCACHE_HAS_LLD)
      target_link_options(${target} PRIVATE -fuse-ld=lld)
    endif()
    add_dependencies(${folder}_tests ${target})
    foreach(dependency IN LISTS arg_DEPENDS)
      if(TARGET ${dependency})
        add_dependencies(${target} ${dependency})
      endif()
    endforeach()
    # Nothing is built ahead on a busy machine.
    string(COMPARE EQUAL ${target} system_ahead needs_idle_cores)
    catch_discover_tests(${target} TEST_PREFIX ${target}/ TEST_SPEC ${selection}
      PROPERTIES LABELS ${folder} TIMEOUT ${timeout} SKIP_RETURN_CODE 4
                 RUN_SERIAL ${needs_idle_cores}
                 # A forked child reports here, and its status may go unread.
                 FAIL_REGULAR_EXPRESSION "SUMMARY: [A-Za-z]+Sanitizer|: runtime error: ")
  endforeach()
endfunction()

file(GLOB layer_folders ${PROJECT_SOURCE_DIR}/libsyclcache/src/*
     ${PROJECT_SOURCE_DIR}/libsyclcache/tools/*)
foreach(layer_folder IN LISTS layer_folders)
  cmake_path(GET layer_folder FILENAME layer)
  if(TARGET syclcache_${layer})
    list(APPEND layers syclcache_${layer})
  endif()
endforeach()

syclcache_add_tests(unit TIMEOUT 600 HEADER support/command.hpp
  LIBRARIES ${layers} syclcache_dep_opencl Threads::Threads)
if(TARGET fuzz_replay)
  add_dependencies(unit_tests fuzz_replay)
endif()
syclcache_add_tests(system TIMEOUT 600 HEADER support/observation.hpp
  LIBRARIES syclcache_store syclcache_intel syclcache_source
  DEPENDS syclcache_cli syclcache_opencl_layer syclcache_level_zero_preload test_programs)
add_dependencies(system_key unit_key unit_store)
