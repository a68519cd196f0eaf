syclcache_add_layer(precompile
  SOURCES capacity.cpp constant_defaults.cpp driver_parity.cpp jobs.cpp ocloc.cpp
          ocloc_compiler.cpp ocloc_link.cpp output_folder.cpp runner.cpp scheduler.cpp shard.cpp
          workspace.cpp
  USES admin config image key os runtime store
  LIBRARIES Threads::Threads syclcache_dep_spirv)

add_subdirectory(dpcpp)
add_subdirectory(files)
add_subdirectory(inputs)
add_subdirectory(native)
add_subdirectory(recorded)
