syclcache_add_layer(library
  EXCEPT ^api/
  USES backend)
add_subdirectory(api)
