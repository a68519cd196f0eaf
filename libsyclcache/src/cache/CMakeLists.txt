syclcache_add_layer(cache
  USES config image intel key os source store)
