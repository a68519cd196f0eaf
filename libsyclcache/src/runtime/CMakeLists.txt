syclcache_add_layer(runtime
  SOURCES cache.cpp process_cache.cpp resolution.cpp summary_file.cpp tally.cpp
  USES config key os store)
