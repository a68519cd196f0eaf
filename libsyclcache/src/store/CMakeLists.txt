syclcache_add_layer(store
  SOURCES compression.cpp counters.cpp entry.cpp eviction.cpp layout.cpp lease.cpp store.cpp
          tree.cpp trust.cpp usage.cpp work_file.cpp
  USES key os
  LIBRARIES syclcache_dep_zstd Threads::Threads)
