configure_file(sid-ocloc.in sid-bin/ocloc @ONLY
               FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE
                                WORLD_READ WORLD_EXECUTE)
configure_file(paths.hpp.in include/support/paths.hpp @ONLY)

add_library(syclcache_test_support STATIC
  binary.cpp cache.cpp client.cpp command.cpp files.cpp json.cpp main.cpp observation.cpp
  random.cpp sanitizers.cpp servers.cpp stack.cpp)
target_include_directories(syclcache_test_support
  PUBLIC ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(syclcache_test_support
  PUBLIC Catch2::Catch2 syclcache_store PRIVATE syclcache_dep_json)

# Optimising test code takes longer than running it.
target_compile_options(syclcache_test_support PUBLIC -O0)
