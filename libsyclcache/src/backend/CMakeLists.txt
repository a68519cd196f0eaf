syclcache_add_layer(backend
  SOURCES driver_profile.cpp opencl/device.cpp opencl/job.cpp opencl/program.cpp
  USES image runtime)
target_link_libraries(syclcache_backend PUBLIC syclcache_dep_opencl)
