syclcache_add_layer(store
  USES config key os
  LIBRARIES Threads::Threads)
