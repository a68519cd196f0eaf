syclcache_add_layer(config
  USES os
  LIBRARIES syclcache_dep_simpleini)
