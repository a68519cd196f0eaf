syclcache_add_layer(doctor
  USES admin config os precompile cache store)
