# The program that scripts/quickstart runs. It knows nothing of the cache and is not installed.
find_library(SYCLCACHE_OPENCL_LIBRARY OpenCL)
if(SYCLCACHE_OPENCL_LIBRARY)
  add_library(opencl_session STATIC session.cpp)
  target_include_directories(opencl_session PUBLIC ${PROJECT_SOURCE_DIR}/apps)
  target_link_libraries(opencl_session PUBLIC syclcache_dep_opencl ${SYCLCACHE_OPENCL_LIBRARY})

  add_executable(opencl_example main.cpp)
  target_link_libraries(opencl_example PRIVATE opencl_session)
endif()
