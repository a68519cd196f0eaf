# A library that is loaded into other people's processes. It exports what its map file lists and
# nothing else, and is never unloaded, since fork handlers and the host's handles refer to it.
# Its sources are those in the map file's folder.
function(syclcache_add_hook target name map)
  cmake_path(GET map PARENT_PATH folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${target} MODULE ${sources})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${SYCLCACHE_HOOK_OUTPUT_DIR}
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${map})
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${map} LINKER:-z,nodelete LINKER:-z,defs)
  # Three mappings instead of five. Intel's CPU runtime parses /proc/self/maps for every program
  # and kernel, as far as its own library, and a layer lies before that.
  target_link_options(${target} PRIVATE LINKER:-z,noseparate-code)
  install(TARGETS ${target} LIBRARY DESTINATION ${SYCLCACHE_HOOK_INSTALL_DIR})
endfunction()

syclcache_add_hook(syclcache_opencl_layer syclcache-opencl-layer opencl/exports.map)
target_link_libraries(syclcache_opencl_layer PRIVATE syclcache_backend)
syclcache_link_cxx_runtime_statically(syclcache_opencl_layer)

syclcache_add_hook(syclcache_level_zero_worker syclcache-level-zero-worker
                   level_zero/worker/exports.map)
target_link_libraries(syclcache_level_zero_worker PRIVATE syclcache_backend)
syclcache_link_cxx_runtime_statically(syclcache_level_zero_worker)

# Its dlsym is written in assembly. Intel's driver is made for no other processor.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(preload syclcache_level_zero_preload)
  syclcache_add_hook(${preload} syclcache-level-zero-preload level_zero/preload/exports.map)
  add_dependencies(${preload} syclcache_level_zero_worker)
  target_include_directories(${preload} PRIVATE ${PROJECT_SOURCE_DIR}/libsyclcache/src)
  target_link_libraries(${preload} PRIVATE syclcache_dep_level_zero)
  target_compile_definitions(${preload} PRIVATE
    SYCLCACHE_WORKER_FILE="$<TARGET_FILE_NAME:syclcache_level_zero_worker>")
  # Shells and all other children inherit it, so it must load under any C library: see
  # level_zero/preload/libc.hpp. These options undo whatever a distribution's defaults or flags
  # would have it call, or ask of the dynamic linker.
  target_compile_options(${preload} PRIVATE
    -fno-builtin -fno-exceptions -fno-lto -fno-plt -fno-rtti -fno-sanitize=all -fno-stack-protector
    -U_FORTIFY_SOURCE -Wp,-U_FORTIFY_SOURCE -U_GLIBCXX_ASSERTIONS -Wp,-U_GLIBCXX_ASSERTIONS)
  target_link_options(${preload} PRIVATE -nostdlib -fno-sanitize=all)
  # Before 2.36 glibc silently skips packed relocations, and so does musl before 1.2.4.
  include(CheckLinkerFlag)
  check_linker_flag(CXX "LINKER:--fatal-warnings,-z,nopack-relative-relocs" SYCLCACHE_CAN_UNPACK)
  if(SYCLCACHE_CAN_UNPACK)
    # As an item, it comes after the flags from the environment.
    target_link_libraries(${preload} PRIVATE -Wl,-z,nopack-relative-relocs)
  endif()
endif()
