syclcache_add_layer(admin
  SOURCES binary_target.cpp catalog.cpp findings.cpp places.cpp
          kernel_names.cpp listing.cpp prune.cpp prune_policy.cpp verify.cpp walk.cpp
  USES config image key os store
  LIBRARIES Threads::Threads)
target_sources(syclcache_admin PRIVATE statistics.cpp)
add_subdirectory(explain)
add_subdirectory(dpcpp)
add_subdirectory(driver)
add_subdirectory(own)
