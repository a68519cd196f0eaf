# A program that is linked to libsyclcache, and uses only its public C++ interface.
if(TARGET syclcache AND TARGET opencl_session AND SYCLCACHE_ZE_LOADER)
  add_executable(library_client braces.cpp driver.cpp main.cpp)
  target_link_libraries(library_client PRIVATE
    syclcache opencl_session syclcache_dep_level_zero ${SYCLCACHE_ZE_LOADER} Threads::Threads)
  add_dependencies(test_programs library_client)
endif()
