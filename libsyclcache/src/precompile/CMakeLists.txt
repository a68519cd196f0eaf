syclcache_add_layer(precompile
  SOURCES constants.cpp driver_parity.cpp inputs.cpp interruption.cpp jobs.cpp ocloc.cpp runner.cpp
          workspace.cpp
  USES admin config image key os runtime store
  LIBRARIES Threads::Threads)

add_subdirectory(dpcpp)
add_subdirectory(files)
add_subdirectory(native)
add_subdirectory(recorded)
