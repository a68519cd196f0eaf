# Compiler settings and output folders for every target of the project.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

# Most of a file's compile time goes into the standard library's headers, so a layer's files are
# compiled a few at a time, in 40% of the time. -DCMAKE_UNITY_BUILD=OFF compiles each by itself.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
endif()

# Most of the code ends up inside other people's processes, where it must export nothing.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Designated initializers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports an impossible overlap in `"literal" + std::string` (GCC bug 105329).
  add_compile_options(-Wno-restrict)
endif()
if(SYCLCACHE_WERROR)
  add_compile_options(-Werror)
endif()
if(SYCLCACHE_SANITIZE)
  add_compile_options(-fsanitize=${SYCLCACHE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SYCLCACHE_SANITIZE})
endif()

# Says that the folders which are added from here on hold no guests.
function(syclcache_end_of_guests)
  if(SYCLCACHE_SANITIZE_GUESTS_ONLY)
    add_compile_options(-fno-sanitize=all)
  endif()
endfunction()

# The build tree has the shape of an installation, so `syclcache` finds its hooks in both.
set(SYCLCACHE_HOOK_INSTALL_DIR ${CMAKE_INSTALL_LIBDIR}/syclcache)
file(RELATIVE_PATH SYCLCACHE_HOOKS_FROM_BIN
     ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/syclcache)
set(SYCLCACHE_BIN_OUTPUT_DIR ${PROJECT_BINARY_DIR}/bin)
cmake_path(SET SYCLCACHE_HOOK_OUTPUT_DIR NORMALIZE
           ${SYCLCACHE_BIN_OUTPUT_DIR}/${SYCLCACHE_HOOKS_FROM_BIN})

# syclcache_add_layer(NAME [EXCEPT regex] [USES layer...] [LIBRARIES target...])
# Makes the static library syclcache_NAME of all sources in and below the current folder, but for
# those whose relative path matches the regular expression.
function(syclcache_add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCEPT" "USES;LIBRARIES")
  list(TRANSFORM arg_USES PREPEND syclcache_)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCEPT})
  endif()
  add_library(syclcache_${name} STATIC ${sources})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH parent)
  target_include_directories(syclcache_${name} PUBLIC ${parent}
                             ${PROJECT_SOURCE_DIR}/libsyclcache/include)
  target_link_libraries(syclcache_${name} PUBLIC ${arg_USES} PRIVATE ${arg_LIBRARIES})
endfunction()

# Links the C++ runtime into the target, hidden. A hook must not bring a shared libstdc++ that
# would shadow its host's newer one, and the CLI starts a millisecond sooner without it. The
# sanitizers' runtimes need the shared one.
function(syclcache_link_cxx_runtime_statically target)
  if(NOT SYCLCACHE_SANITIZE)
    # A hook shares the host's unwinder: a private copy aborts when a cancellation or one of the
    # host's exceptions passes through the hook's frames.
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL
                        $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-static-libgcc>)
  endif()
endfunction()
