syclcache_add_layer(precompile
  USES admin config image intel key os source cache store worker
  LIBRARIES Threads::Threads syclcache_dep_spirv syclcache_dep_zstd)
