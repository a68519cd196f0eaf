syclcache_add_layer(os
  SOURCES compression.cpp detached_process.cpp directory.cpp environment.cpp file.cpp file_lock.cpp
          file_watch.cpp interruption.cpp library.cpp log.cpp machine.cpp names.cpp process.cpp
          process_group.cpp replacement.cpp spelling.cpp system_calls.cpp text.cpp
  LIBRARIES syclcache_dep_spdlog syclcache_dep_zstd Threads::Threads ${CMAKE_DL_LIBS})
