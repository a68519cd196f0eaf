syclcache_add_layer(intel
  USES image key os
  LIBRARIES syclcache_dep_spirv)
