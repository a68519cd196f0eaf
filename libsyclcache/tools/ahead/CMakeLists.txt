syclcache_add_layer(ahead
  USES admin config image intel key os source cache store worker precompile
  LIBRARIES Threads::Threads)
