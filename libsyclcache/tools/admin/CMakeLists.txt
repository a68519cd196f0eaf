syclcache_add_layer(admin
  USES config image intel key os store
  LIBRARIES syclcache_dep_dtl Threads::Threads)
# Every tool and the command use this layer, and get Boost.Filesystem through it.
target_link_libraries(syclcache_admin PUBLIC syclcache_dep_filesystem)
