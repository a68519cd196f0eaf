syclcache_add_layer(admin
  SOURCES findings.cpp kernel_names.cpp listing.cpp prune.cpp prune_policy.cpp verify.cpp walk.cpp
  USES key os store
  LIBRARIES Threads::Threads)
