syclcache_add_layer(os
  LIBRARIES syclcache_dep_spdlog syclcache_dep_zstd Threads::Threads ${CMAKE_DL_LIBS})
# It defines functions that the compiler declares by itself in any file with a static variable.
set_source_files_properties(static_guards.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -fno-lto)
