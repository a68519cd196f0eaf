syclcache_add_layer(admin
  USES config image intel key os store
  LIBRARIES syclcache_dep_dtl Threads::Threads)
