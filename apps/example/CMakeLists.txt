# Examples. None is installed.
find_library(SYCLCACHE_OPENCL_LIBRARY OpenCL)
if(SYCLCACHE_OPENCL_LIBRARY)
  add_library(opencl_session STATIC session.cpp)
  target_include_directories(opencl_session PUBLIC ${PROJECT_SOURCE_DIR}/apps)
  target_link_libraries(opencl_session PUBLIC syclcache_dep_opencl ${SYCLCACHE_OPENCL_LIBRARY})

  # The program that scripts/quickstart runs. It knows nothing of the cache.
  add_executable(opencl_example main.cpp)
  target_link_libraries(opencl_example PRIVATE opencl_session)

  add_executable(library_opencl library_opencl.cpp)
  target_link_libraries(library_opencl PRIVATE syclcache::syclcache ${SYCLCACHE_OPENCL_LIBRARY})
  target_include_directories(library_opencl SYSTEM PRIVATE ${SYCLCACHE_OPENCL_INCLUDE_DIR})
endif()

find_library(SYCLCACHE_ZE_LOADER ze_loader)
if(SYCLCACHE_ZE_LOADER)
  add_executable(library_level_zero library_level_zero.c)
  set_target_properties(library_level_zero PROPERTIES C_STANDARD 99)
  target_link_libraries(library_level_zero PRIVATE
    syclcache::syclcache syclcache_dep_level_zero ${SYCLCACHE_ZE_LOADER})
endif()
