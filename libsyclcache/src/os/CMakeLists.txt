syclcache_add_layer(os
  SOURCES compression.cpp detached_process.cpp directory.cpp environment.cpp file.cpp file_lock.cpp
          file_watch.cpp fork.cpp interruption.cpp library.cpp log.cpp machine.cpp names.cpp
          process.cpp process_group.cpp replacement.cpp spelling.cpp static_guards.cpp
          system_calls.cpp text.cpp urls.cpp
  LIBRARIES syclcache_dep_spdlog syclcache_dep_zstd Threads::Threads ${CMAKE_DL_LIBS})
# It defines functions that the compiler declares by itself in any file with a static variable.
set_source_files_properties(static_guards.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -fno-lto)
