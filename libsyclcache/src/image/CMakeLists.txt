syclcache_add_layer(image
  SOURCES native_binary.cpp spirv.cpp targets.cpp
  USES key os
  LIBRARIES syclcache_dep_spirv)
