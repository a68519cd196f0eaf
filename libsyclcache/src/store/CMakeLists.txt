syclcache_add_layer(store
  SOURCES counters.cpp entry.cpp eviction.cpp layout.cpp lease.cpp store.cpp
          tree.cpp trust.cpp usage.cpp work_file.cpp
  USES key os
  LIBRARIES Threads::Threads)
