# libsyclcache.so: the C++ interface, and in c/ the C interface, which is written on top of it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp c/*.cpp)

add_library(syclcache SHARED ${sources})
add_library(syclcache::syclcache ALIAS syclcache)
target_include_directories(syclcache PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/libsyclcache/include>)
target_link_libraries(syclcache PRIVATE syclcache_library)
target_compile_definitions(syclcache PRIVATE SYCLCACHE_VERSION="${PROJECT_VERSION}")

cmake_path(GET SYCLCACHE_HOOK_OUTPUT_DIR PARENT_PATH output_dir)
set(map ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(syclcache PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${output_dir} LINK_DEPENDS ${map})

# Unlike the hooks it shares the program's libstdc++, since strings and exceptions cross the
# interface. It is never unloaded, since fork handlers and threads' destructors refer to it.
target_link_options(syclcache PRIVATE
  LINKER:--version-script=${map} LINKER:-z,nodelete LINKER:-z,defs)

# CMake refuses a C++ feature in a folder that has enabled only C.
target_compile_features(syclcache INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)

include(${PROJECT_SOURCE_DIR}/libsyclcache/cmake/Package.cmake)
