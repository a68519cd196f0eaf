syclcache_add_layer(worker
  USES admin config intel key os source cache store
  LIBRARIES Threads::Threads syclcache_dep_spirv)
