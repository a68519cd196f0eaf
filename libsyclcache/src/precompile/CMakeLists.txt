syclcache_add_layer(precompile
  SOURCES constant_defaults.cpp constants.cpp driver_parity.cpp inputs.cpp jobs.cpp ocloc.cpp ocloc_link.cpp runner.cpp
          workspace.cpp
          capacity.cpp ocloc_compiler.cpp output_folder.cpp scheduler.cpp shard.cpp
  USES admin config image key os runtime store
  LIBRARIES Threads::Threads syclcache_dep_spirv)

add_subdirectory(dpcpp)
add_subdirectory(files)
add_subdirectory(native)
add_subdirectory(recorded)
