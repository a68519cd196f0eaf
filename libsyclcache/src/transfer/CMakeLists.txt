# Only syclcache-transfer links this layer, since its libraries take 11 ms to load.
syclcache_add_layer(transfer
  SOURCES intake.cpp outgoing.cpp
  USES admin config image key os store
  LIBRARIES CURL::libcurl LibArchive::LibArchive syclcache_dep_json Threads::Threads)
add_subdirectory(remote)
add_subdirectory(pack)
