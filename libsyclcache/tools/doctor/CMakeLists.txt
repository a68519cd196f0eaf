syclcache_add_layer(doctor
  USES admin config os worker precompile cache store)
