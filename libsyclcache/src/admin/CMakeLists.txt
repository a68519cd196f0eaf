syclcache_add_layer(admin
  SOURCES binary_target.cpp catalog.cpp findings.cpp kernel_names.cpp listing.cpp prune.cpp
          staleness.cpp statistics.cpp verify.cpp walk.cpp
  USES config image key os store
  LIBRARIES Threads::Threads)
add_subdirectory(explain)
add_subdirectory(dpcpp)
add_subdirectory(driver)
add_subdirectory(own)
add_subdirectory(kinds)
