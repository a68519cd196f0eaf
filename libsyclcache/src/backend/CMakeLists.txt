syclcache_add_layer(backend
  USES image intel cache)
target_link_libraries(syclcache_backend PUBLIC syclcache_dep_level_zero syclcache_dep_opencl)
