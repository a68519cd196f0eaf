syclcache_add_layer(source
  USES intel key os)
