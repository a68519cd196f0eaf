syclcache_add_layer(image
  USES key os
  LIBRARIES syclcache_dep_spirv)
