# scripts/benchmark-library runs this. It replaces malloc, as the sanitizers do.
if(TARGET opencl_session AND NOT SYCLCACHE_SANITIZE)
  add_executable(benchmark_lookup lookup.cpp allocations.c)
  target_link_libraries(benchmark_lookup PRIVATE
    syclcache::syclcache syclcache_dep_opencl ${SYCLCACHE_OPENCL_LIBRARY})
  add_dependencies(test_programs benchmark_lookup)
endif()

# scripts/benchmark-transfer runs this.
add_executable(benchmark_entries entries.cpp)
target_link_libraries(benchmark_entries PRIVATE syclcache_store)
add_dependencies(test_programs benchmark_entries)
