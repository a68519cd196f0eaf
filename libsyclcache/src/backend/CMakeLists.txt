syclcache_add_layer(backend
  SOURCES driver_profile.cpp loader.cpp recompilation.cpp settings_watch.cpp
          level_zero/backend.cpp level_zero/capabilities.cpp level_zero/module_description.cpp
          opencl/backend.cpp opencl/capabilities.cpp opencl/maker.cpp
          level_zero/descriptor.cpp level_zero/device.cpp level_zero/functions.cpp
          level_zero/job.cpp level_zero/module.cpp
          opencl/answers.cpp opencl/device.cpp opencl/job.cpp opencl/program.cpp
          opencl/uneven_groups.cpp
  USES image runtime)
target_link_libraries(syclcache_backend PUBLIC syclcache_dep_level_zero syclcache_dep_opencl)
